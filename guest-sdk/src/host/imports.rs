//! The host calls as `docs/abi.md` lists them. Those marked `safe` touch no guest memory.
#![allow(unsafe_code)]

#[link(wasm_import_module = "tensorpen_v1")]
unsafe extern "C" {
    pub safe fn arg_count(param: usize) -> usize;
    pub safe fn arg(param: usize, index: usize) -> u64;
    pub fn attr(index: usize, ptr: *mut u8, capacity: usize) -> isize;
    pub safe fn result(id: u64);
    pub fn fail(ptr: *const u8, len: usize);
    pub fn panic(ptr: *const u8, len: usize, at: *const u8, at_len: usize) -> !;

    pub fn tensor_info(id: u64, dtype: *mut u32, dims: *mut u64, capacity: usize) -> usize;
    pub fn tensor_read(id: u64, offset: u64, ptr: *mut u8, len: usize);
    pub fn tensor_from(
        dtype: u32,
        dims: *const u64,
        rank: usize,
        ptr: *const u8,
        len: usize,
        flags: u32,
    ) -> u64;
    pub fn tensor_new(dtype: u32, dims: *const u64, rank: usize) -> u64;
    pub fn tensor_write(id: u64, offset: u64, ptr: *const u8, len: usize);
    pub fn tensor_load(id: u64, flags: u32, shared: *mut u32) -> *mut u8;
    #[link_name = "drop"]
    pub safe fn drop_id(id: u64);

    pub safe fn region_alloc(len: usize, flags: u32) -> *mut u8;
    pub fn region_free(ptr: *mut u8);

    pub safe fn thread_count() -> usize;
    pub fn parallel_for(context: *const (), tasks: usize);

    pub safe fn has_native_matmul() -> u32;
    pub fn native_matmul(
        m: usize,
        k: usize,
        n: usize,
        a: *const f32,
        a_row_stride: usize,
        a_col_stride: usize,
        b: *const f32,
        b_row_stride: usize,
        b_col_stride: usize,
        out: *mut f32,
        out_row_stride: usize,
        flags: u32,
    );

    pub safe fn device_count() -> usize;
    pub safe fn device_current() -> usize;
    pub fn device_name(index: usize, ptr: *mut u8, capacity: usize) -> usize;
    pub fn call_new(name: *const u8, name_len: usize) -> u64;
    pub fn call_arg(id: u64, name: *const u8, name_len: usize, value: u64);
    pub fn call_attr(
        id: u64,
        name: *const u8,
        name_len: usize,
        ty: u32,
        ptr: *const u8,
        len: usize,
    );
    pub fn call_start(id: u64, device: *const u8, device_len: usize);
    pub safe fn call_result(id: u64, index: usize) -> u64;
    pub safe fn wait(id: u64) -> i32;
    pub safe fn call_result_count(id: u64) -> usize;
    pub fn error_text(id: u64, ptr: *mut u8, capacity: usize) -> usize;
    pub safe fn error_raise(id: u64);

    pub safe fn variable_new(tensor: u64) -> u64;
    pub safe fn variable_read(id: u64) -> u64;
    pub safe fn variable_rows(id: u64, rows: u64) -> u64;
    pub safe fn variable_assign(id: u64, value: u64);
    pub safe fn variable_add(id: u64, value: u64);
    pub safe fn variable_scatter_add(id: u64, rows: u64, values: u64);
}
