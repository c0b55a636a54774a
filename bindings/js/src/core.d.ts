// The module that Emscripten builds from wasm/exports.cpp.

/** Emscripten's table of GL objects. */
export interface GlLibrary {
  textures: (WebGLTexture | null)[];
  getNewId(table: unknown[]): number;
  registerContext(gl: WebGL2RenderingContext, attributes: { majorVersion: number }): number;
  makeContextCurrent(handle: number): boolean;
}

/** What src/backends/gles/context_webgl.cpp calls around its use of GL. */
export interface Hooks {
  enterContext(library: GlLibrary): number;
  leaveContext(): void;
}

export interface Core {
  readonly HEAPU8: Uint8Array;
  readonly HEAPF64: Float64Array;
  readonly GL: GlLibrary;
  _malloc(bytes: number): number;
  _free(address: number): void;
  _restride_call(functionNumber: number, request: number): number;
}

export default function createCore(hooks: Hooks): Promise<Core>;
