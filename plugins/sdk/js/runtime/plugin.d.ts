/** The plugin's main file. The bundler gives it this name. */
declare module "hibernal:plugin" {
  export function run(input: unknown): unknown;
}
