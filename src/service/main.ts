import { ownEnvironment } from '../settings/layout.ts';
import { Service } from './server.ts';

process.stdout.on('error', () => {});
process.stderr.on('error', () => {});
const service = await Service.start(ownEnvironment());
// The client that started this process is waiting for any word.
process.stdout.write('ready\n');
if (service) {
  // One turn's fault must not take the others down with it.
  process.on('unhandledRejection', (error) => service.log.fault(error));
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => void service.stop());
  await service.stopped;
  process.exit(0);
}
