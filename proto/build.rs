use std::{env, fs, path::Path};

use prost_types::{DescriptorProto, field_descriptor_proto::Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=tensorpen");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).open_file("tensorpen/v1/worker.proto")?;
    compiler.open_file("tensorpen/v1/cache.proto")?;
    compiler.open_file("tensorpen/v1/admin.proto")?;
    let (out, files) = (env::var("OUT_DIR")?, compiler.file_descriptor_set());
    fs::write(Path::new(&out).join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let mut messages = Vec::new();
    for file in &files.file {
        collect(&format!(".{}", file.package()), &file.message_type, &mut messages);
    }
    fs::write(Path::new(&out).join("nesting.rs"), nesting(&messages))?;

    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    let generator = tonic_prost_build::configure().bytes(".").btree_map(".").build_transport(false);
    Ok(generator.codec_path("crate::codec::Bounded").compile_fds_with_config(files, config)?)
}

fn collect<'a>(
    scope: &str,
    messages: &'a [DescriptorProto],
    all: &mut Vec<(String, &'a DescriptorProto)>,
) {
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        collect(&name, &message.nested_type, all);
        all.push((name, message));
    }
}

/// The table that `codec.rs` includes.
fn nesting(messages: &[(String, &DescriptorProto)]) -> String {
    let place = |name: &str| messages.iter().position(|(known, _)| known == name);
    let rows = messages.iter().map(|(name, message)| {
        let nested = message.field.iter().filter(|field| field.r#type() == Type::Message);
        let fields: Vec<_> =
            nested.filter_map(|field| Some((field.number(), place(field.type_name())?))).collect();
        format!("({:?}, &{fields:?}),", &name[1..])
    });
    format!("&[{}]", rows.collect::<String>())
}
