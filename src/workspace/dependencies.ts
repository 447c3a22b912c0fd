import { copyFile, mkdir, readdir, readFile, readlink, stat, symlink, writeFile } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { isInside } from '../core/paths.ts';

export const DEPENDENCY_FOLDERS = new Set(['node_modules', '.venv', 'venv', 'vendor']);

/** Tools write to these, and a link would lead to where the sandbox cannot write. */
const TOOL_CACHES = /^(?:\.(?:cache|vite|vite-temp|vitest|tmp|package-lock\.json)|__pycache__)$/;
/** These hold packages, or files that point back to the project. */
const OPENED_FOLDERS = /^(?:@.*|\.?bin|Scripts|[lL]ib|python\d.*|site-packages|composer)$/;
const LARGEST_SCRIPT = 2 ** 20;

export interface Relocation {
  from: string;
  to: string;
}

/** An editable install, a script's first line or a shim names the project by its path, and must name the copy. */
async function copyRelocated(source: string, target: string, { from, to }: Relocation): Promise<void> {
  const { size, mode } = await stat(source);
  // On Windows, linking a file needs a privilege.
  if (size > LARGEST_SCRIPT) return process.platform === 'win32' ? copyFile(source, target) : symlink(source, target);
  const content = await readFile(source);
  if (!content.includes(from) || content.includes(0)) return copyFile(source, target);
  const whole = new RegExp(`${from.replaceAll(/\W/g, String.raw`\$&`)}(?![\\w.-])`, 'g');
  await writeFile(
    target,
    content.toString().replace(whole, () => to),
    { mode },
  );
}

/** An absolute link to one of the project's own packages, as all are on Windows, must lead to the copy's. */
function relocated(link: string, { from, to }: Relocation): string {
  return isAbsolute(link) && isInside(link, from) ? join(to, relative(from, link)) : link;
}

/** A folder of links to the installed packages. Relative links are kept, so a workspace's packages are the copy's own. */
export async function linkDependencies(source: string, target: string, project: Relocation): Promise<void> {
  await mkdir(target, { recursive: true });
  const entries = (await readdir(source, { withFileTypes: true })).filter(({ name }) => !TOOL_CACHES.test(name));
  await Promise.all(
    entries.map(async (entry) => {
      const [from, to] = [join(source, entry.name), join(target, entry.name)];
      if (entry.isDirectory() && OPENED_FOLDERS.test(entry.name)) return linkDependencies(from, to, project);
      if (entry.isFile()) return copyRelocated(from, to, project);
      return symlink(entry.isSymbolicLink() ? relocated(await readlink(from), project) : from, to, 'junction');
    }),
  );
}
