//! The gRPC protocol. Names count as well as numbers, since generated code and JSON use them.

use std::fs;

use prost::Message;
use prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
    FileDescriptorSet, MethodDescriptorProto,
    field_descriptor_proto::{Label, Type},
};

use crate::{
    fixture,
    listing::{Facts, lost, record},
};

fn facts(set: &FileDescriptorSet) -> Facts {
    let mut facts = Facts::new();
    for file in &set.file {
        let package = file.package();
        facts.insert(format!("{} has {package} in {}", file.name(), file.syntax()));
        for service in &file.service {
            facts.extend(service.method.iter().map(|method| {
                let takes = (method.input_type(), method.client_streaming());
                let gives = (method.output_type(), method.server_streaming());
                format!("{package}.{}.{} {takes:?} {gives:?}", service.name(), method.name())
            }));
        }
        add_types(package, &file.message_type, &file.enum_type, &mut facts);
    }
    facts
}

fn add_types(
    scope: &str,
    messages: &[DescriptorProto],
    enums: &[EnumDescriptorProto],
    facts: &mut Facts,
) {
    for each in enums {
        let values = each.value.iter().map(|value| (value.name(), value.number()));
        facts.extend(
            values.map(|(name, number)| format!("{scope}.{}.{name} {number}", each.name())),
        );
    }
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        facts.insert(name.clone());
        facts.extend(message.field.iter().map(|field| {
            // An `optional` field is alone in a oneof, so this covers presence too.
            let oneof = field.oneof_index.map(|index| message.oneof_decl[index as usize].name());
            let kind = (field.label(), field.r#type(), field.type_name(), oneof);
            format!("{name}.{} {} {kind:?}", field.name(), field.number())
        }));
        add_types(&name, &message.nested_type, &message.enum_type, facts);
    }
}

fn released() -> FileDescriptorSet {
    FileDescriptorSet::decode(&fs::read(fixture("protocol.binpb")).unwrap()[..]).unwrap()
}

#[test]
fn every_method_field_and_value_remains() {
    let mut today = FileDescriptorSet::decode(tensorpen_proto::DESCRIPTORS).unwrap();
    today.file.iter_mut().for_each(|file| file.source_code_info = None);
    record("protocol.binpb", today.encode_to_vec());
    assert_eq!(lost(&facts(&released()), &facts(&today)), [""; 0]);
}

fn message<'a>(file: &'a mut FileDescriptorProto, name: &str) -> &'a mut DescriptorProto {
    file.message_type.iter_mut().find(|message| message.name() == name).unwrap()
}

fn first_field<'a>(file: &'a mut FileDescriptorProto, of: &str) -> &'a mut FieldDescriptorProto {
    &mut message(file, of).field[0]
}

fn call(file: &mut FileDescriptorProto) -> &mut MethodDescriptorProto {
    &mut file.service[0].method[0]
}

type Change = fn(&mut FileDescriptorProto);

/// The names of what a change to `worker.proto` breaks.
fn broken_by(change: Change) -> Vec<String> {
    let mut changed = released();
    change(changed.file.iter_mut().find(|file| file.name().ends_with("worker.proto")).unwrap());
    let name = |fact: &str| fact.split(' ').next().unwrap().replace("tensorpen.v1.", "");
    lost(&facts(&released()), &facts(&changed)).into_iter().map(name).collect()
}

#[test]
fn the_check_names_what_a_change_breaks() {
    let changes: [(&str, Change); 13] = [
        ("Worker.Call", |file| drop(file.service[0].method.remove(0))),
        ("Worker.Call", |file| call(file).server_streaming = Some(true)),
        ("Worker.Call", |file| call(file).input_type = Some(".tensorpen.v1.Run".into())),
        ("Stored.hash", |file| message(file, "Stored").field.clear()),
        ("Stored.hash", |file| first_field(file, "Stored").name = Some("digest".into())),
        ("Stored.hash", |file| first_field(file, "Stored").number = Some(9)),
        ("Stored.hash", |file| first_field(file, "Stored").set_type(Type::String)),
        ("Stored.hash", |file| first_field(file, "Stored").set_label(Label::Repeated)),
        ("Tensor.type", |file| first_field(file, "Tensor").type_name = Some(".Other".into())),
        ("Item.instantiate", |file| first_field(file, "Item").oneof_index = None),
        ("Attribute.Ints.values", |file| message(file, "Attribute").nested_type[0].field.clear()),
        ("Open.Mode.MODE_PLAIN", |file| drop(message(file, "Open").enum_type[0].value.remove(0))),
        ("Open.Mode.MODE_RESUME", |file| {
            message(file, "Open").enum_type[0].value[2].number = Some(7)
        }),
    ];
    for (name, change) in changes {
        assert_eq!(broken_by(change), [name]);
    }
}

#[test]
fn the_check_allows_additions() {
    let broken = broken_by(|file| {
        let name = Some("later".to_owned());
        let method = MethodDescriptorProto { name: name.clone(), ..call(file).clone() };
        file.service[0].method.insert(0, method);
        let field =
            FieldDescriptorProto { name, number: Some(99), ..first_field(file, "Item").clone() };
        message(file, "Item").field.insert(0, field);
        message(file, "Open").enum_type[0].value.push(Default::default());
        file.message_type.reverse();
    });
    assert_eq!(broken, [""; 0]);
}
