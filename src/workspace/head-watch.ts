import type { Git } from './git.ts';

export interface HeadMoves {
  commits: string[];
  /** As `main to topic`, where the switch changed what is checked out. */
  switched?: string;
}

/** Follows a repository's HEAD from one look to the next. */
export class HeadWatch {
  #last = { commit: '', branch: '', at: 0 };

  constructor(private readonly git: Git) {}

  /** What has happened since the last look, if `isWanted`. */
  async look(isWanted: boolean): Promise<HeadMoves> {
    const last = this.#last;
    const { exitCode, stdout } = await this.git.attempt(['rev-parse', 'HEAD', '--abbrev-ref', 'HEAD']);
    const [commit = '', branch = ''] = exitCode === 0 ? stdout.toString().split('\n') : [];
    this.#last = { commit, branch, at: Math.floor(Date.now() / 1000) };
    if (!isWanted || !commit || commit === last.commit) return { commits: [] };
    // Commits that were there before are not Claude's, though a switch or a merge brings them in.
    const range = [`--max-age=${last.at}`, commit, ...(last.commit ? [`^${last.commit}`] : [])];
    const commits = await this.git.lines(
      'rev-list',
      '--max-count=20',
      '--reverse',
      '--abbrev-commit',
      '--pretty=oneline',
      ...range,
    );
    return { commits, switched: last.branch && branch !== last.branch ? `${last.branch} to ${branch}` : undefined };
  }
}
