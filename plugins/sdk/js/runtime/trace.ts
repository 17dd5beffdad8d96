/** Where each line of the bundle came from. The build appends it to the bundle. */
declare const hibernalOrigins: { files: string[]; lines: ([number, number] | null)[] };

const RUNTIME_FRAMES = /^.*(\.hibernal\/sdk\/runtime\/|\/initializer\.js:).*\n?/gm;

/** Makes a stack trace name the plugin's own files and lines, and leaves out our frames. */
export function originalTrace(stack: string): string {
  const named = stack.replace(/[^@\n]*bundle\.js:(\d+):\d+/g, (place, bundleLine) => {
    const origin = hibernalOrigins.lines[Number(bundleLine) - 1];
    return origin ? `${hibernalOrigins.files[origin[0]]}:${origin[1]}` : place;
  });
  return named.replace(RUNTIME_FRAMES, "");
}
