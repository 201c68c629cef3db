//! Two device names, one to a line: parsed, printed, merged and used to place a tensor.

use std::sync::LazyLock;

use tensorpen::{Context, DeviceName, ErrorKind::*, Tensor};

use crate::rig::{accepted, settings};

static CONTEXT: LazyLock<Context> = LazyLock::new(|| settings().build().unwrap());

pub fn seeds() -> Vec<Vec<u8>> {
    let rows = include_str!("../../data/device_names.tsv").lines();
    let names = rows.filter(|row| !row.starts_with('#')).filter_map(|row| row.split('\t').next());
    let names: Vec<_> = names.chain(["CPU:1", "cpu:*", "/job:localhost/task:0/cpu:1"]).collect();
    names.windows(2).map(|pair| pair.join("\n").into()).collect()
}

pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (first, second) = text.split_once('\n').unwrap_or((&text, ""));
    let (Some(a), Some(b)) = (read(first), read(second)) else { return false };
    let merged = accepted(a.merge(&b), &[InvalidArgument]);
    let soft = accepted(a.merge_soft(&b), &[InvalidArgument]);
    assert_eq!((&merged, &soft), (&b.merge(&a).ok(), &b.merge_soft(&a).ok()));
    if let Some(merged) = &merged {
        assert!(a.matches(merged) && b.matches(merged));
        assert_eq!(soft.as_ref(), Some(merged));
    }
    assert_eq!(a.matches(&b), merged.as_ref() == Some(&b));
    soft.inspect(assert_round_trip);
    true
}

fn read(text: &str) -> Option<DeviceName> {
    let name = accepted(DeviceName::parse_request(text), &[InvalidArgument]);
    if let Some(strict) = accepted(text.parse::<DeviceName>(), &[InvalidArgument]) {
        assert_eq!(name, Some(strict));
    }
    name.iter().for_each(assert_round_trip);

    let placed = CONTEXT.tensor_on(Tensor::scalar(1u8).unwrap(), text);
    let placed = accepted(placed, &[InvalidArgument, NotFound]);
    let is_meant = |device: &&DeviceName| name.as_ref().is_some_and(|name| name.matches(device));
    assert_eq!(placed.as_ref().map(|it| it.device()), CONTEXT.devices().iter().find(is_meant));
    name
}

fn assert_round_trip(name: &DeviceName) {
    assert_eq!(&name.to_string().parse::<DeviceName>().unwrap(), name);
}
