// The licences of the bundled libraries require their notices to travel with every copy.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { root } from './evaluate.mjs';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice|copying)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, but ships no licence text to pass on.`);
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** Writes a notice for each package that has code in one of the builds, going by their metafiles. */
export function writeNotices(builds) {
  const inputs = builds
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
  const notices = new Set([...folders].map((folder) => noticeOf(resolve(root, folder))).toSorted());
  const text = ['The files in this folder include code from these libraries.', ...notices].join(
    `\n\n${'='.repeat(80)}\n`,
  );
  writeFileSync(join(root, 'dist/THIRD-PARTY-NOTICES.txt'), `${text}\n`);
}
