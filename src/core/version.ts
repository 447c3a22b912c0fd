import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** Whether one dotted version is below another. */
export function isOlder(version: string, other: string): boolean {
  return version.localeCompare(other, 'en', { numeric: true }) < 0;
}
