// The workflow of `Job` in `system.py`.
import { run as current, pause, signal } from "hibernal";

export function run(job) {
  for (let i = 0; i < job.steps; i++) current.checkpoint();
  const began = performance.now();
  for (let i = 0; i < job.sleeps; i++) pause(`${job.ms}ms`).waitSync();
  const slept = performance.now() - began;
  if (job.wait) signal("wake").waitSync();
  return slept;
}
