import { installedPlugin } from '../../live/claude-cli.ts';
import type { Profile } from '../../settings/profile.ts';
import { failure, type Finding } from './finding.ts';

const check = 'Plugin';

/** Only `attach` needs the plugin, so nothing about it is a failure. */
export async function checkPlugin(profile: Profile): Promise<Finding> {
  try {
    const plugin = await installedPlugin(profile);
    if (!plugin)
      return { check, status: 'info', detail: 'Not installed. `claude-bridge attach` needs it, and installs it' };
    const detail = `${plugin.id} ${plugin.version}`;
    if (plugin.enabled && plugin.isCurrent) return { check, status: 'ok', detail };
    const [state, remedy] = plugin.enabled ? ['of another release', 'updates it'] : ['switched off', 'switches it on'];
    return { check, status: 'warning', detail: `${detail} is ${state}.`, fix: `\`claude-bridge attach\` ${remedy}.` };
  } catch (error) {
    return { ...failure(check, error), status: 'warning' };
  }
}
