import { codeOf, LonghaulError, messageOf } from './errors.js';

/** Loads optional peer dependencies. If one of `names` is not installed, the error gives the command that installs them. */
export async function importPeer<T>(names: readonly string[], load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    const missing = codeOf(error)?.endsWith('MODULE_NOT_FOUND')
      ? names.find((name) => messageOf(error).includes(`'${name}'`))
      : undefined;
    if (!missing) throw error;
    throw new LonghaulError(
      'missing_package',
      `This needs the package ${missing}, which Longhaul does not install by itself. ` +
        `Run: npm install ${names.join(' ')} (with --global, if that is how Longhaul was installed).`,
      { cause: error },
    );
  }
}
