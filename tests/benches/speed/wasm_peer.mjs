// onnxruntime-web or TensorFlow.js, as `runtimes.rs` asks for them.
//
// Usage: node wasm_peer.mjs {onnxruntime,tfjs} THREADS, in the folder that has node_modules
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [runtime, threads] = process.argv.slice(2);
const require = createRequire(`${process.cwd()}/`);

function values({ shape, ramp }) {
  const length = shape.reduce((a, b) => a * b, 1);
  return ramp
    ? BigInt64Array.from({ length }, (_, i) => BigInt(ramp[0] + i * ramp[1]))
    : Float32Array.from({ length }, (_, i) => ((i * 37) % 251) / 125 - 1);
}

// Each runtime gives a function that opens a work, which gives one that runs it. That gives the
// result only when asked.
async function onnxruntime() {
  const ort = require("onnxruntime-web");
  ort.env.wasm.numThreads = Number(threads);
  return async ({ model, inputs }) => {
    const session = await ort.InferenceSession.create(readFileSync(model), { executionProviders: ["wasm"] });
    const tensor = (input) => new ort.Tensor(values(input), input.shape);
    const given = inputs.filter(({ name }) => session.inputNames.includes(name));
    const feeds = Object.fromEntries(given.map((input) => [input.name, tensor(input)]));
    return async () => (await session.run(feeds))[session.outputNames[0]].data;
  };
}

// Its operands and its result stay in the module's memory.
async function tfjs() {
  const tf = require("@tensorflow/tfjs-core");
  require("@tensorflow/tfjs-backend-wasm");
  if (!(await tf.setBackend("wasm")) || !(await tf.env().getAsync("WASM_HAS_SIMD_SUPPORT"))) {
    throw new Error("the WebAssembly SIMD back end is not available");
  }
  const kernels = { MatMul: tf.matMul, Softmax: tf.softmax, Conv: (x, w) => tf.conv2d(x, w, 1, "same") };
  return async ({ op, inputs }) => {
    let operands = inputs.map((input) => tf.tensor(values(input), input.shape));
    if (op === "Conv") {
      // Its convolution takes the channels last.
      operands = [tf.transpose(operands[0], [0, 2, 3, 1]), tf.transpose(operands[1], [2, 3, 1, 0])];
    }
    return (isWanted) => {
      const result = kernels[op](...operands);
      const data = isWanted ? result.dataSync() : undefined;
      result.dispose();
      return data;
    };
  };
}

const open = await { onnxruntime, tfjs }[runtime]();
let run;
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const start = performance.now();
  let data = [];
  if (typeof request === "number") {
    for (let left = request; left > 0; left--) await run(false);
  } else {
    run = await open(request);
    data = await run(true);
  }
  const seconds = (performance.now() - start) / 1000;
  console.log(JSON.stringify([seconds, data.reduce((sum, x) => sum + x * x, 0)]));
}
// onnxruntime's threads would keep the process alive.
process.exit(0);
