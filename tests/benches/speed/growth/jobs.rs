//! One job for each thing that users scale. Each checks its answer.

use std::{fs, io::Read, process::Stdio};

use tensorpen::{Context, DType, Function, Limits, Tensor, read_tensors, write_tensors};
use tensorpen_tests::{Node, Place, Site, WorkerProcess, scratch, tensorpen};

use super::{Meter, onnx_graph::OnnxGraph};
use crate::{Result, bench_module, builder, report::memory_mib};

/// `log` prints the first page of its memory as often as it has arguments, which `count` gives.
fn module(padding: &str) -> Result<Vec<u8>> {
    let signature = |name: &str, results: &str| {
        let params = r#"[{"name": "xs", "list": true}]"#;
        let json = format!(
            r#"{{"abi": 1, "name": "{name}", "params": {params}, "results": [{results}]}}"#
        );
        format!("(@custom \"tensorpen\" {json:?})")
    };
    let (count, log) = (signature("count", r#"{"name": "y"}"#), signature("log", ""));
    Ok(wat::parse_str(format!(
        r#"(module
          (import "tensorpen_v1" "arg_count" (func $arg_count (param i32) (result i32)))
          (import "tensorpen_v1" "result" (func $result (param i64)))
          (import "tensorpen_v1" "tensor_from" (func $from (param i32 i32 i32 i32 i32 i32) (result i64)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 2) {count} {log} {padding}
          (func (export "tensorpen:count") (result i32)
            (i32.store (i32.const 0) (call $arg_count (i32.const 0)))
            (call $result
              (call $from (i32.const 6) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 4) (i32.const 0)))
            (i32.const 0))
          (func (export "tensorpen:log") (result i32) (local $left i32)
            (memory.fill (i32.const 0x10000) (i32.const 0x2e) (i32.const 64))
            (i64.store (i32.const 0) (i64.const 0x40_0001_0000))
            (local.set $left (i32.shl (call $arg_count (i32.const 0)) (i32.const 14)))
            (loop $again
              (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
              (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
            (i32.const 0)))"#
    ))?)
}

/// A function whose name is `f` and this number.
fn numbered(number: usize) -> String {
    format!(
        r#"(@custom "tensorpen" "{{\"abi\": 1, \"name\": \"f{number}\"}}")
           (func (export "tensorpen:f{number}") (result i32) (i32.const 0))"#
    )
}

fn watched(place: Place, meter: &mut Meter) -> Site {
    let site = place.site();
    site.workers.iter().for_each(|worker| meter.watch(worker));
    site
}

/// The function of `module` that has this name, warm on the site's device.
fn prepared(site: &Site, name: &str) -> Result<Function> {
    let function = site.context.register(module("")?)?.function(name)?;
    site.call(&function).prepare()?;
    Ok(function)
}

fn only<T: tensorpen::Element>(call: tensorpen::Call) -> Result<T> {
    Ok(call.run()?.into_one()?.fetch()?.as_slice()?[0])
}

fn double(place: Place, mebibytes: usize, meter: &mut Meter) -> Result {
    let site = watched(place, meter);
    let double = bench_module(&site.context)?.function("double")?;
    site.call(&double).prepare()?;
    meter.measure(|_| {
        let x = Tensor::from_fn(&[mebibytes << 18], |_| 1.0f32)?;
        assert_eq!(only::<f32>(site.call(&double).arg(x))?, 2.0);
        Ok(())
    })
}

pub fn local_tensor(mebibytes: usize, meter: &mut Meter) -> Result {
    double(Place::Local, mebibytes, meter)
}

pub fn remote_tensor(mebibytes: usize, meter: &mut Meter) -> Result {
    double(Place::Worker, mebibytes, meter)
}

pub fn handles(count: usize, meter: &mut Meter) -> Result {
    let context = builder().build()?;
    meter.measure(|_| {
        let make = |n| context.tensor(Tensor::scalar(n as i64)?);
        let handles = (0..count).map(make).collect::<tensorpen::Result<Vec<_>>>()?;
        for (n, handle) in (0..).zip(handles) {
            assert_eq!(handle.fetch()?.as_slice::<i64>()?, [n]);
        }
        Ok(())
    })
}

/// None can start before all are queued, since they wait for one that is then cancelled.
pub fn queued_calls(count: usize, meter: &mut Meter) -> Result {
    let setup = Place::Local.setup().limit("concurrent_calls", "1");
    let site = setup.limit("queued_calls", &count.to_string()).start();
    let (function, bench) = (prepared(&site, "count")?, bench_module(&site.context)?);
    let total = bench.function("total")?;
    total.call().prepare()?;
    let blocker = total.call().arg(Tensor::scalar(0.0f32)?).attr("linger_ms", 600_000).start()?;
    meter.measure(|_| {
        let calls: tensorpen::Result<Vec<_>> =
            (0..count).map(|_| function.call().start()).collect();
        blocker.cancel();
        Ok(calls?.iter().try_for_each(tensorpen::Outputs::wait)?)
    })
}

pub fn remote_arguments(count: usize, meter: &mut Meter) -> Result {
    let site = watched(Place::Worker, meter);
    let function = prepared(&site, "count")?;
    meter.measure(|_| {
        let add = |call: tensorpen::Call, n| Tensor::scalar(n as i64).map(|x| call.arg(x));
        assert_eq!(only::<i32>((0..count).try_fold(site.call(&function), add)?)?, count as i32);
        Ok(())
    })
}

pub fn variables(count: usize, meter: &mut Meter) -> Result {
    let site = Place::Local.site();
    let declared = r#"{"abi": 1, "name": "f", "params": [{"name": "xs", "kind": "variable", "access": "mut", "list": true}]}"#;
    let body = r#"(func (export "tensorpen:f") (result i32) (i32.const 0))"#;
    let wasm = module(&format!("(@custom \"tensorpen\" {declared:?}) {body}"))?;
    let function = site.context.register(wasm)?.function("f")?;
    function.call().prepare()?;
    meter.measure(|_| {
        let add =
            |call: tensorpen::Call, _| Result::Ok(call.arg(site.variable(Tensor::scalar(0i64)?)));
        Ok((0..count).try_fold(function.call(), add)?.run()?)
    })
}

/// A step of training: a few rows at a time, of a variable that has `count`.
pub fn rows(count: usize, meter: &mut Meter) -> Result {
    let site = Place::Local.site();
    meter.measure(|_| {
        let variable = site.variable(Tensor::zeros(DType::F32, &[count, 16])?);
        let ones = Tensor::from_fn(&[10, 16], |_| 1.0f32)?;
        for first in (0..count).step_by(10) {
            variable.scatter_add(Tensor::from_fn(&[10], |row| (first + row) as i64)?, &ones)?;
        }
        assert!(variable.read()?.fetch()?.as_slice::<f32>()?.iter().all(|&sum| sum == 1.0));
        Ok(())
    })
}

pub fn functions(count: usize, meter: &mut Meter) -> Result {
    let context = builder().no_cache().build()?;
    let wasm = module(&(0..count).map(numbered).collect::<String>())?;
    meter.measure(|_| {
        let module = context.register(wasm)?;
        (0..count)
            .try_for_each(|n| Ok(module.function(&format!("f{n}"))?.call().run().map(drop)?))
    })
}

pub fn module_size(mebibytes: usize, meter: &mut Meter) -> Result {
    let site = Place::Worker.setup().flag("--limit", "cache_disk=0").start();
    meter.watch(&site.workers[0]);
    let wasm = module(&format!("(data \"{}\")", "x".repeat(mebibytes << 20)))?;
    meter.measure(|_| only::<i32>(site.call(&site.context.register(wasm)?.function("count")?)))
}

pub fn modules(count: usize, meter: &mut Meter) -> Result {
    let context = builder().build()?;
    let binaries = (0..count).map(|n| module(&numbered(n))).collect::<Result<Vec<_>>>()?;
    meter.measure(|_| {
        let modules = binaries.iter().map(|wasm| context.register(wasm));
        let modules = modules.collect::<tensorpen::Result<Vec<_>>>()?;
        (0..count).try_for_each(|n| context.function(&format!("f{n}")).map(drop))?;
        Ok(modules.iter().try_for_each(|module| context.remove(module))?)
    })
}

pub fn bound_functions(count: usize, meter: &mut Meter) -> Result {
    let site = watched(Place::Worker, meter);
    let function = prepared(&site, "count")?;
    meter.measure(|_| {
        let bind = |n| {
            let bound = function.bind("xs", Tensor::scalar(n as i64)?)?;
            assert_eq!(only::<i32>(site.call(&bound))?, 1);
            Ok(bound)
        };
        (0..count).map(bind).collect::<Result<Vec<_>>>()
    })
}

pub fn members(extension: &str, count: usize, meter: &mut Meter) -> Result {
    let folder = scratch();
    let path = folder.path().join("tensors").with_extension(extension);
    meter.measure(|_| {
        let member = |n| Ok((format!("layer.{n:06}"), Tensor::scalar(n as i64)?));
        let tensors = (0..count).map(member).collect::<Result<Vec<_>>>()?;
        write_tensors(&path, &tensors)?;
        assert!(read_tensors(&path)? == tensors);
        Ok(())
    })
}

/// Half of the numbers are one literal, and the others an argument each.
pub fn literals(count: usize, meter: &mut Meter) -> Result {
    let mut command = tensorpen();
    command.args(["run", "ops:Concat", "--attr", "axis=0", "--json"]).stdout(Stdio::piped());
    command.arg(format!("[{}]", "1,".repeat(count / 2))).args(vec!["[1]"; count / 2]);
    meter.measure(|meter| {
        let mut child = command.spawn()?;
        let (mut stdout, mut text) = (child.stdout.take().ok_or("no output")?, vec![0]);
        stdout.read_exact(&mut text)?;
        // It is gone by now if the pipe could take all of its output.
        let status = format!("/proc/{}/status", child.id());
        meter.further_mib = memory_mib(&status, "VmHWM").unwrap_or(0.0);
        stdout.read_to_end(&mut text)?;
        assert!(child.wait()?.success());
        let printed: serde_json::Value = serde_json::from_slice(&text)?;
        assert_eq!(printed["results"]["concat_result"]["shape"][0], count);
        Ok(())
    })
}

pub fn model(count: usize, meter: &mut Meter) -> Result {
    let chain = |count: usize| {
        let add = |graph: OnnxGraph, n: usize| {
            let (x, weight, y) = (n.to_string(), format!("w{n}"), (n + 1).to_string());
            graph.constant(&weight, 1.0).node("Add", &[&x, &weight], &y)
        };
        (0..count).fold(OnnxGraph::new().input("0"), add).output(&count.to_string()).into_model()
    };
    let (context, file) = (builder().build()?, chain(count));
    let run =
        |file: &[u8]| only::<f32>(context.load_bytes(file, &[])?.call().arg(Tensor::scalar(0f32)?));
    run(&chain(1))?;
    meter.measure(|_| run(&file).map(|sum| assert_eq!(sum, count as f32)))
}

pub fn log(mebibytes: usize, meter: &mut Meter) -> Result {
    let site = Place::Local.site();
    let (log, x) = (prepared(&site, "log")?, Tensor::scalar(0u8)?);
    meter.measure(|_| {
        let usage = (0..mebibytes).fold(log.call(), |call, _| call.arg(&x)).run()?.record().usage;
        assert_eq!(usage.log_dropped + Limits::default().log_size, (mebibytes as u64) << 20);
        Ok(())
    })
}

fn call_each_device(context: &Context, wasm: &[u8]) -> Result {
    let count = context.register(wasm)?.function("count")?;
    let devices = context.devices();
    devices[1..]
        .iter()
        .try_for_each(|on| only::<i32>(count.call().device(&on.to_string())).map(drop))
}

pub fn contexts(count: usize, meter: &mut Meter) -> Result {
    let (site, wasm) = (watched(Place::Worker, meter), module("")?);
    call_each_device(&site.context, &wasm)?;
    meter.measure(|_| {
        let open = |_| {
            let context = site.neighbour().context;
            call_each_device(&context, &wasm).map(|()| context)
        };
        (0..count).map(open).collect::<Result<Vec<_>>>()
    })
}

/// A worker starts with them, each with a folder, and each makes a context.
pub fn tenants(count: usize, meter: &mut Meter) -> Result {
    let (home, _threads) = (scratch(), builder().build()?);
    let names: Vec<_> = (0..count).map(|n| format!("t{n}")).collect();
    let table = |name: &String| {
        fs::create_dir(home.path().join(format!("{name}.dir")))?;
        Ok(Node::tenant_tables(home.path(), &[name]) + &format!("dirs = '{name}.dir'\n"))
    };
    let config = home.path().join("worker.toml");
    fs::write(&config, names.iter().map(table).collect::<Result<String>>()?)?;
    meter.measure(|meter| {
        let worker = WorkerProcess::start(&[format!("--config={}", config.display())]);
        for name in &names {
            builder().token(&Node::token(name)).workers([&worker.address]).build()?;
        }
        meter.further_mib = memory_mib(&format!("/proc/{}/status", worker.child.id()), "VmHWM")?;
        Ok(worker)
    })
}

pub fn workers(count: usize, meter: &mut Meter) -> Result {
    let (site, wasm) = (Place::Cluster.setup().devices(count).start(), module("")?);
    site.workers.iter().for_each(|worker| meter.watch(worker));
    call_each_device(&site.context, &wasm)?;
    meter.measure(|_| call_each_device(&site.neighbour().context, &wasm))
}
