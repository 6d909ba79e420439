//! Structures as compact bytes, for manifests and for messages between hosts.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard())
        .expect("our structures have known lengths, and a vector takes any bytes")
}

/// The error says what is wrong.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    // Without a limit, a damaged length would be allocated before it is found to be wrong.
    let decoded =
        bincode::serde::decode_from_slice(bytes, bincode::config::standard().with_limit::<{ 1 << 30 }>());
    decoded.map(|(value, _)| value).map_err(|cause| cause.to_string())
}
