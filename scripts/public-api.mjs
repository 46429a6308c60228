// Prints what each entry point exports, and every type that can be reached from there, as the built declarations have it.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { CompilerState, Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const { exports, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const folder = mkdtempSync(join(tmpdir(), 'longhaul-api-'));
// One entry with a namespace for each real one, so that a type which they share is printed once.
const entry = resolve('dist/public-api.d.ts');
const lines = Object.entries(exports)
  .filter(([, { types }]) => types)
  .map(([path, target]) => {
    const name = join('longhaul', path).replace('/', '_');
    return `import * as ${name} from '${target.default.replace('dist/', '')}';\nexport { ${name} };\n`;
  });
writeFileSync(entry, lines.join(''));

try {
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: entry,
      newlineKind: 'lf',
      compiler: {
        overrideTsconfig: {
          files: [entry],
          compilerOptions: { lib: ['ES2023'], module: 'NodeNext', types: ['node'], strict: true, skipLibCheck: true },
        },
      },
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: 'public',
        reportFolder: folder,
        reportTempFolder: folder,
      },
    },
  });
  const messageCallback = (message) => {
    message.handled = true;
    if (message.category === 'Compiler') throw new Error(message.formatMessageWithLocation(resolve('.')));
  };
  const compilerState = CompilerState.create(config);
  // A user who lacks an optional package could not compile against declarations that import it.
  const loaded = compilerState.program.getSourceFiles().map(({ fileName }) => fileName);
  const peer = Object.keys(peerDependencies).find((name) => loaded.some((file) => file.includes(`/${name}/`)));
  if (peer) throw new Error(`The published declarations import ${peer}. Mark what names its types @internal.`);
  Extractor.invoke(config, { localBuild: true, compilerState, messageCallback });
  const [, report] = /```ts\n+(.*)```/s.exec(readFileSync(join(folder, 'public.api.md'), 'utf8'));
  console.log(report.replace(/^ *(\/\/.*|\/\*\*[^]*?\*\/)\n/gm, '').trim());
} finally {
  for (const path of [entry, folder]) rmSync(path, { recursive: true });
}
