//! The last step before the wire. It damages some messages, and then makes sure that none names an
//! address but the worker's own, so that the worker's only peer is itself.

use std::collections::BTreeSet;

use bytes::Bytes;
use prost::Message;
use tensorpen_proto::{self as pb, item::Kind};

use crate::choices::Choices;

pub struct Rpc {
    pub method: &'static str,
    pub messages: Vec<Bytes>,
    /// Whether one of them is no message of its type.
    pub is_garbled: bool,
}

/// It notes what could name a context, so that all can be closed afterwards.
#[derive(Default)]
pub struct Sender {
    pub address: String,
    pub context_ids: BTreeSet<u64>,
    pub secrets: BTreeSet<Bytes>,
}

impl Sender {
    pub fn rpc<M: Message + Default>(
        &mut self,
        method: &'static str,
        messages: impl IntoIterator<Item = M>,
        choices: &mut Choices,
    ) -> Rpc {
        let mut rpc = Rpc { method, messages: Vec::new(), is_garbled: false };
        for message in messages {
            let bytes = damage(message.encode_to_vec(), choices);
            // The worker has the same decoder, so it finds no address in what is garbled.
            let is_garbled = M::decode(&*bytes).is_err();
            rpc.is_garbled |= is_garbled;
            rpc.messages.push(if is_garbled { bytes } else { self.redirect(method, bytes) }.into());
        }
        rpc
    }

    /// A `Cluster` has the protocol's only address.
    fn redirect(&mut self, method: &str, bytes: Vec<u8>) -> Vec<u8> {
        match method {
            "Worker/CreateContext" => {
                let mut request = pb::CreateContextRequest::decode(&*bytes).unwrap();
                self.context_ids.insert(request.id);
                self.secrets.insert(request.secret.clone());
                request.cluster.iter_mut().for_each(|cluster| self.redirect_cluster(cluster));
                self.checked(request)
            }
            "Worker/Enqueue" => {
                let mut request = pb::EnqueueRequest::decode(&*bytes).unwrap();
                for item in &mut request.items {
                    if let Some(Kind::Update(pb::Update { cluster: Some(cluster), .. })) =
                        &mut item.kind
                    {
                        self.redirect_cluster(cluster);
                    }
                }
                self.checked(request)
            }
            "Worker/Put" => {
                let mut request = pb::PutRequest::decode(&*bytes).unwrap();
                unmark_model(&mut request);
                request.encode_to_vec()
            }
            "Worker/Call" => {
                let mut request = pb::CallRequest::decode(&*bytes).unwrap();
                request.parts.iter_mut().for_each(unmark_model);
                request.encode_to_vec()
            }
            _ => bytes,
        }
    }

    fn redirect_cluster(&mut self, cluster: &mut pb::Cluster) {
        for task in &mut cluster.tasks {
            task.address.clone_from(&self.address);
            self.context_ids.insert(task.context_id);
        }
    }

    /// Looks at every field of that name, wherever it is.
    fn checked(&self, message: impl Message + std::fmt::Debug) -> Vec<u8> {
        let (text, own) = (format!("{message:?}"), format!("{}\"", self.address));
        let mut addresses = text.split(", address: \"").skip(1);
        assert!(addresses.all(|rest| rest.starts_with(&own)), "a foreign address is in {text}");
        message.encode_to_vec()
    }
}

/// How often the protocol names an address. If it gains one, [`Sender`] must learn of it.
pub fn address_fields() -> usize {
    let schema = include_str!("../../../../proto/tensorpen/v1/worker.proto").lines();
    schema.filter(|line| !line.trim_start().starts_with("//") && line.contains("address")).count()
}

/// Models have a target of their own, whose limits leave time to compile their loader.
fn unmark_model(part: &mut pb::PutRequest) {
    part.header.iter_mut().for_each(|header| header.model = false);
}

fn damage(mut bytes: Vec<u8>, choices: &mut Choices) -> Vec<u8> {
    while !bytes.is_empty() && choices.one_in(12) {
        let at = usize::from(u16::from_le_bytes([choices.byte(), choices.byte()])) % bytes.len();
        match choices.below(4) {
            0 => bytes.truncate(at),
            1 => bytes.extend(choices.list(16, Choices::byte)),
            _ => bytes[at] = choices.byte(),
        }
    }
    bytes
}
