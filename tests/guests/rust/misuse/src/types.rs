use std::sync::Mutex;

use tensorpen_guest::prelude::*;

#[init]
fn load() -> u8 {
    0
}

#[function(init = load)]
fn wrong_state(_state: &String) {}
//~ _state => mismatched types

fn plain() {}

#[function(init = plain)]
//~ plain => expected type, found function `plain`
fn no_init(_state: &u8) {}

#[function]
fn write_without_access(x: Variable<f32>) -> Result<()> {
    x.add(&x.read()?)
    //~ add => no method named `add`
}

#[function]
fn capturing_task(#[attr] k: u8) {
    parallel::for_each_chunk(&mut [0], 1, (), |_, _, out| out[0] = k);
    //~ |_, _, out| out[0] = k => mismatched types
}

#[function]
fn shared_lock() {
    let lock = Mutex::new(0);
    parallel::for_each_chunk(&mut [0], 1, &lock, |_, _, _| {});
    //~ parallel::for_each_chunk => is not plain data
}
