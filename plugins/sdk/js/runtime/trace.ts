/** Where each line of the bundle came from. The build appends it to the bundle. */
declare const hibernalOrigins: { files: string[]; lines: ([number, number] | null)[] };

/** Makes a stack trace name the plugin's own files and lines. */
export function originalTrace(stack: string): string {
  return stack.replace(/[^@\n]*bundle\.js:(\d+):\d+/g, (place, bundleLine) => {
    const origin = hibernalOrigins.lines[Number(bundleLine) - 1];
    return origin ? `${hibernalOrigins.files[origin[0]]}:${origin[1]}` : place;
  });
}
