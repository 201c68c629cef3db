//! Protobuf, with a bound on what a message may grow to. Two bytes can stand for an empty message
//! that takes hundreds once it is decoded.

use std::marker::PhantomData;

use prost::{
    Message, Name,
    bytes::Buf,
    encoding::{WireType, decode_key, decode_varint},
};
use tonic::{
    Status,
    codec::{BufferSettings, Codec, DecodeBuf, Decoder},
};
use tonic_prost::{ProstDecoder, ProstEncoder};

/// The most strings, byte strings, lists and nested messages in one message.
pub const MAX_PARTS: usize = 1 << 18;

/// Each message's name, and its fields that hold messages: their numbers and places in this table.
const NESTING: &[(&str, &[(u32, usize)])] = include!(concat!(env!("OUT_DIR"), "/nesting.rs"));

/// The parts of an encoded `M`, counted until they pass [`MAX_PARTS`].
pub fn parts<M: Name>(encoded: &[u8]) -> usize {
    let (name, mut count) = (M::full_name(), 0);
    let place = NESTING.iter().position(|(known, _)| *known == name);
    match place.and_then(|place| count_parts(place, encoded, &mut count)) {
        Some(()) => count,
        // What cannot be walked is refused, since a decoder might get further in it.
        None => usize::MAX,
    }
}

/// No message contains itself, so the table bounds the depth.
fn count_parts(place: usize, mut bytes: &[u8], count: &mut usize) -> Option<()> {
    while !bytes.is_empty() && *count <= MAX_PARTS {
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        let len = match wire_type {
            WireType::Varint => decode_varint(&mut bytes).map(|_| 0).ok()?,
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::LengthDelimited => decode_varint(&mut bytes).ok()?.try_into().ok()?,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let content = bytes.split_off(..len)?;
        if wire_type == WireType::LengthDelimited {
            *count += 1;
            if let Some(&(_, nested)) = NESTING[place].1.iter().find(|(its, _)| *its == number) {
                count_parts(nested, content, count)?;
            }
        }
    }
    Some(())
}

/// Sends `S` and receives `R`.
pub struct Bounded<S, R>(PhantomData<(S, R)>);

impl<S, R> Default for Bounded<S, R> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<S: Message + 'static, R: Name + Default + 'static> Codec for Bounded<S, R> {
    type Encode = S;
    type Decode = R;
    type Encoder = ProstEncoder<S>;
    type Decoder = BoundedDecoder<R>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self::Decoder {
        BoundedDecoder(ProstDecoder::new(BufferSettings::default()))
    }
}

pub struct BoundedDecoder<R>(ProstDecoder<R>);

impl<R: Name + Default> Decoder for BoundedDecoder<R> {
    type Item = R;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<R>, Status> {
        // A part takes two bytes at least. The message is one chunk.
        if message.remaining() > 2 * MAX_PARTS && parts::<R>(message.chunk()) > MAX_PARTS {
            return Err(Status::out_of_range(format!(
                "the message is damaged, or has more than {MAX_PARTS} parts; send it as several"
            )));
        }
        self.0.decode(message)
    }
}
