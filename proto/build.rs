use std::{env, fs, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=tensorpen");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).open_file("tensorpen/v1/worker.proto")?;
    compiler.open_file("tensorpen/v1/cache.proto")?;
    compiler.open_file("tensorpen/v1/admin.proto")?;
    let descriptors = Path::new(&env::var("OUT_DIR")?).join("descriptors.bin");
    fs::write(descriptors, compiler.encode_file_descriptor_set())?;
    let generator = tonic_prost_build::configure().bytes(".").btree_map(".").build_transport(false);
    Ok(generator.compile_fds(compiler.file_descriptor_set())?)
}
