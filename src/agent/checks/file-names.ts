// Tells from a path whether a file is a test or a runner's configuration. A wrong "yes" usually costs only a second run
// of the check, and a wrong "no" lets the check be weakened, so these lists are wide.
import { basename } from 'node:path';

const oneOf = (patterns: string) => new RegExp(`^(${patterns.trim().split(/\s+/).join('|')})$`);

const TEST_FOLDER =
  /(^|\/)([Tt]ests?|(?<!(?:src|lib)\/)specs?|e2e|testdata|testthat|fixtures|goldens?|__(tests|snapshots|mocks|fixtures)__|[\w.-]+[._-][Tt]ests)\//;

const TEST_NAME = oneOf(String.raw`
  (run_?)?tests?\.\w+  test[_-].+  .+[._-](tests?|spec|test-d|cy)\.\w+  .+(Tests?|IT|Spec)\.(java|kt|scala|cs|swift|php)
  .+\.(snap|t|bats|feature|golden|expected)  expected([._-].+)?`);

const CONFIGURATION_NAME = oneOf(String.raw`
  package\.json  \.npmrc  \.yarnrc(\.yml)?  \.pnpmfile\.cjs  pnpm-workspace\.yaml  bunfig\.toml  deno\.jsonc?  turbo\.json
  (jest|vitest|vite|playwright|karma|cypress|ava|babel|eslint)\.(config|conf|workspace|setup)\..+  setupTests\.\w+
  \.(mocha|babel|c8|nyc|tap|eslint|oxlint|prettier|swc)rc(\.\w+)?  \.(eslint|prettier)ignore  jasmine\.json
  tsconfig.*\.json  biome\.jsonc?
  conftest\.py  \.?pytest\.(ini|toml)  (pytest|unittest|sitecustomize|noxfile)\.py  tox\.(ini|toml)  setup\.cfg
  pyproject\.toml  \.coveragerc  \.?mypy\.ini  \.?ruff\.toml  \.flake8  \.?pylintrc  pyrightconfig\.json
  (GNUm|M|m)akefile  .+\.mk  CMakeLists\.txt  [Jj]ustfile  Taskfile\.ya?ml
  go\.(mod|work)  \.golangci\.\w+  Cargo\.toml  nextest\.toml  \.?clippy\.toml
  pom\.xml  maven\.config  mvnw  (build|settings)\.gradle(\.kts)?  gradle\.properties  gradlew
  \.rspec  Rakefile  phpunit\.xml(\.dist)?`);
const CARGO_CONFIGURATION = /(^|\/)\.cargo\/config(\.toml)?$/;

const CODE = /\.([cm]?[jt]sx?|py|go|rs|rb|php|java|kt|scala|cs|swift|c|cc|cpp|sh|bats|[Rr])$/;
const BUILD_PRODUCT = /\.(o|a|d|so|obj|exe|class|pyc|gcda|gcno|log|tmp|actual|tsbuildinfo)$/;

export const isConfiguration = (path: string): boolean =>
  CONFIGURATION_NAME.test(basename(path)) || CARGO_CONFIGURATION.test(path);

export const hasTestName = (path: string): boolean => TEST_NAME.test(basename(path)) && !BUILD_PRODUCT.test(path);

/** A test's helpers, data and expected output count as the test. */
export const isTest = (path: string): boolean =>
  hasTestName(path) || (TEST_FOLDER.test(path) && !BUILD_PRODUCT.test(path));

/** Rust keeps unit tests in the files that they test. */
export const mayHoldUnitTests = (path: string): boolean => path.endsWith('.rs') && !isTest(path);

/** Whether the file is a test that a runner finds by itself. Rust's modules are not, since other files declare them. */
export const isTestCode = (path: string): boolean =>
  isTest(path) && CODE.test(path) && !/(^|\/)src\/.*\.rs$/.test(path);
