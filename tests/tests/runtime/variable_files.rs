//! Saving and restoring variables, against the `safetensors` package.

use std::{fs, path::Path};

use tensorpen::{ErrorKind::*, Tensor};
use tensorpen_tests::{Place, Run, at_places, python, scratch};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    python_reads_what_is_saved,
    what_python_saved_is_restored,
    a_file_that_does_not_fit_restores_nothing,
);

fn run_python(path: &Path, code: &str) -> String {
    let imports = "import sys, numpy as np; from safetensors.numpy import load_file, save_file";
    python().args(["-c", &format!("{imports}\n{code}")]).arg(path).succeeds().stdout
}

fn weights(values: [f32; 4]) -> Tensor {
    Tensor::from_slice(&[2, 2], &values).unwrap()
}

fn python_reads_what_is_saved(place: Place) {
    let (probe, folder) = (Probe::asynchronous(place.setup().devices(2)), scratch());
    let path = folder.path().join("saved.safetensors");
    let steps = probe.context.variable_on(int(4), &probe.device(1)).unwrap();
    let layer = probe.variable(weights([0.5, -1.0, 2.0, 3.0]));
    probe
        .begin("append")
        .arg(&steps)
        .attr("digit", 2)
        .attr("script", "count 9000000")
        .run()
        .unwrap();
    probe.context.save_variables(&path, &[("steps", &steps), ("layer/0.w", &layer)]).unwrap();
    let show = "for k, v in sorted(load_file(sys.argv[1]).items()): print(k, v.dtype, v.tolist())";
    let expected = "layer/0.w float32 [[0.5, -1.0], [2.0, 3.0]]\nsteps int64 42\n";
    assert_eq!(run_python(&path, show), expected);

    let before = fs::read(&path).unwrap();
    let saved = probe.context.save_variables(&path, &[("v", &steps), ("v", &layer)]);
    saved.fails(InvalidArgument, &["`v`"]);
    assert_eq!(fs::read(&path).unwrap(), before);
}

fn what_python_saved_is_restored(place: Place) {
    let (probe, folder) = (Probe::asynchronous(place.setup().devices(2)), scratch());
    let path = folder.path().join("saved.safetensors");
    run_python(
        &path,
        "w = np.arange(4, dtype='f4').reshape(2, 2)\n\
         save_file({'w': w, 'steps': np.array(7), 'unused': w + 1}, sys.argv[1])",
    );
    let steps = probe.context.variable_on(int(0), &probe.device(1)).unwrap();
    let layer = probe.variable(weights([9.0; 4]));
    steps.add(int(100)).unwrap();
    probe.context.restore_variables(&path, &[("steps", &steps), ("w", &layer)]).unwrap();
    steps.add(int(1)).unwrap();
    assert_eq!((steps.int(), layer.outcome().unwrap()), (8, weights([0.0, 1.0, 2.0, 3.0])));
}

fn a_file_that_does_not_fit_restores_nothing(place: Place) {
    let (site, folder) = (place.site(), scratch());
    let path = folder.path().join("saved.safetensors");
    let [a, b] = [1, 2].map(|value| site.variable(int(value)));
    let restore =
        |name, second| site.context.restore_variables(&path, &[("a", &a), (name, second)]);
    restore("b", &b).fails(NotFound, &["saved.safetensors"]);
    site.context.save_variables(&path, &[("a", &a), ("b", &b)]).unwrap();
    a.assign(int(5)).unwrap();
    let (longer, float) = (site.variable(ints(&[0])), site.variable(Tensor::scalar(0f64).unwrap()));
    restore("c", &b).fails(NotFound, &["saved.safetensors", "`c`", "a, b"]);
    restore("b", &longer).fails(InvalidArgument, &["`b`", "i64[]", "i64[1]"]);
    restore("b", &float).fails(InvalidArgument, &["`b`", "i64[]", "f64[]"]);
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 1]).unwrap();
    restore("b", &b).fails(InvalidFile, &["saved.safetensors"]);
    assert_eq!(a.int(), 5);
}
