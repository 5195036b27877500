// Runs the network that training/ makes.
import { join } from "node:path";
import { HandrailError } from "../../../base/errors.ts";
import { BUNDLED, ROOT } from "../../../base/program.ts";
import type { Pixels } from "../../../ffi/desktop.ts";
import { offer, Threads } from "../../kit/threads.ts";
import { CELL, type Cells, CHANNELS, thingsIn } from "./cells.ts";
import shape from "./controls.json" with { type: "json" };
import type { Picture, Thing } from "./detector.ts";

/** The network knows a window's edge by this much pure blue around it. */
const MARGIN = shape.margin;
/** The network's sides are multiples of this. */
const BLOCK = 32;
/** A larger picture is read in bands, which bounds memory. Each is read with some rows of its neighbours. */
const BAND_PIXELS = 1_500_000;
const BAND_OVERLAP = 4 * BLOCK;

type Network = (planes: Float32Array, width: number, height: number) => Promise<Float32Array>;

let loading: Promise<Network> | undefined;

async function load(): Promise<Network> {
  // The library takes a worker's location for a web page's, and cannot parse the origin of a file.
  Object.defineProperty(globalThis, "location", { value: undefined });
  const { env, InferenceSession, Tensor } = await import("onnxruntime-web/wasm");
  const runtime = BUNDLED ? import.meta.dirname! : join(ROOT, "node_modules/onnxruntime-web/dist");
  env.wasm.wasmBinary = Deno.readFileSync(join(runtime, "ort-wasm-simd-threaded.wasm"));
  env.wasm.numThreads = 1;
  const session = await InferenceSession.create(Deno.readFileSync(join(import.meta.dirname!, "controls.onnx")));
  return async (planes, width, height) =>
    (await session.run({ picture: new Tensor(planes, [1, 3, height, width]) })).cells.data as Float32Array;
}

/** Planes of red, green and blue for some rows of the picture, shrunk by `unit` and with its margin. */
function planesOf(pixels: Pixels, unit: number, width: number, top: number, height: number): Float32Array {
  const { bytes, width: stride } = pixels;
  const size = width * height;
  const planes = new Float32Array(3 * size).fill(255, 2 * size);
  const [columns, rows] = [Math.floor(pixels.width / unit), Math.floor(pixels.height / unit)];
  const copyRow = (y: number, plane: number): void => {
    const first = plane * size + (y + MARGIN - top) * width + MARGIN;
    for (let x = 0; x < columns; x++) {
      let sum = 0;
      for (let down = y * unit; down < (y + 1) * unit; down++) {
        for (let across = x * unit; across < (x + 1) * unit; across++) {
          sum += bytes[(down * stride + across) * 4 + 2 - plane];
        }
      }
      planes[first + x] = sum / (unit * unit);
    }
  };
  for (let y = Math.max(0, top - MARGIN); y < Math.min(rows, top + height - MARGIN); y++) {
    for (let plane = 0; plane < 3; plane++) copyRow(y, plane);
  }
  return planes;
}

async function cellsOf(pixels: Pixels, unit: number): Promise<Cells> {
  const network = await (loading ??= load());
  const [width, height] = [pixels.width, pixels.height].map((side) =>
    Math.ceil((side / unit + 2 * MARGIN) / BLOCK) * BLOCK
  );
  const [columns, rows] = [width / CELL, height / CELL];
  const planes = Array.from({ length: CHANNELS }, () => new Float32Array(columns * rows));
  const band = Math.max(2 * BAND_OVERLAP, Math.floor(BAND_PIXELS / width / BLOCK) * BLOCK);
  for (let y = 0; y < height; y += band) {
    const [top, bottom] = [Math.max(0, y - BAND_OVERLAP), Math.min(height, y + band + BAND_OVERLAP)];
    const said = await network(planesOf(pixels, unit, width, top, bottom - top), width, bottom - top);
    const [size, skipped] = [bottom - top, y - top].map((lines) => lines / CELL * columns);
    for (const [index, plane] of planes.entries()) {
      plane.set(said.subarray(index * size + skipped, (index + 1) * size), y / CELL * columns);
    }
  }
  return { columns, rows, planes };
}

/** The controls and lists that the network finds. */
export async function findThings({ pixels, unit }: Picture): Promise<Thing[]> {
  return thingsIn(await cellsOf(pixels, unit)).map(({ box: { x, y, width, height }, ...thing }) => ({
    ...thing,
    box: {
      ...{ x: Math.round((x - MARGIN) * unit), y: Math.round((y - MARGIN) * unit) },
      ...{ width: Math.round(width * unit), height: Math.round(height * unit) },
    },
  }));
}

const finding = offer({
  address: import.meta.url,
  subject: "picture",
  // Loading takes longer than a look, and a model thinks between looks.
  idleMs: 120_000,
  run: findThings,
  crashed: (message) => new HandrailError("INTERNAL", `The detector of controls failed: ${message}`),
});

export const finders = (): Threads<Picture, Thing[]> => new Threads(finding);
