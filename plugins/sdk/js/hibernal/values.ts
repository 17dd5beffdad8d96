// JavaScript's values, as the host takes them.

export function jsonText(value: unknown): string {
  return JSON.stringify(value) ?? "null";
}

export function versionOption(version?: number): bigint | undefined {
  return version === undefined ? undefined : BigInt(version);
}
