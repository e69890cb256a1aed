//! The SHA-256 that identifies a file's content.
//!
//! It is a hash list: the SHA-256 of the SHA-256s of each 8 KiB. Blocks can be hashed side by side
//! in vector lanes, which is several times faster than one stream on a processor without SHA
//! instructions, where a plain SHA-256 would take most of a first scan.

use std::io::{self, Read};

use ring::digest::{self, SHA256};
use tape_sha256::hash_many;

const BLOCK_BYTES: usize = 8 << 10;

pub type Digest = [u8; 32];

#[derive(Clone)]
pub(super) struct Hasher {
    list: digest::Context,
    partial_block: Vec<u8>,
    length: u64,
}

impl Hasher {
    pub fn new() -> Self {
        Self { list: digest::Context::new(&SHA256), partial_block: Vec::new(), length: 0 }
    }

    pub fn of(bytes: &[u8]) -> Digest {
        let mut hasher = Self::new();
        hasher.update(bytes);
        hasher.digest()
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        let Some((first, rest)) = bytes.split_at_checked(BLOCK_BYTES - self.partial_block.len()) else {
            return self.partial_block.extend_from_slice(bytes);
        };
        self.partial_block.extend_from_slice(first);
        let whole = rest.chunks_exact(BLOCK_BYTES);
        let remainder = whole.remainder();
        let blocks: Vec<&[u8]> = std::iter::once(self.partial_block.as_slice()).chain(whole).collect();
        let mut digests = vec![Digest::default(); blocks.len()];
        hash_many(&blocks, &mut digests);
        self.list.update(digests.as_flattened());
        self.partial_block.clear();
        self.partial_block.extend_from_slice(remainder);
    }

    pub fn digest(&self) -> Digest {
        let mut list = self.list.clone();
        list.update(digest::digest(&SHA256, &self.partial_block).as_ref());
        let digest = list.finish();
        std::array::from_fn(|index| digest.as_ref()[index])
    }
}

/// Hashes all that passes through it, and notes the digest on reaching one given length.
pub(super) struct HashingReader<R> {
    inner: R,
    pub hasher: Hasher,
    mark: Option<u64>,
    pub digest_at_mark: Option<Digest>,
}

impl<R> HashingReader<R> {
    pub fn new(inner: R, mark: Option<u64>) -> Self {
        Self { inner, hasher: Hasher::new(), mark, digest_at_mark: None }
    }
}

impl<R: Read> Read for HashingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let mut bytes = &buffer[..count];
        let to_mark = self.mark.and_then(|mark| usize::try_from(mark - self.hasher.length).ok());
        if let Some((before, after)) = to_mark.and_then(|to_mark| bytes.split_at_checked(to_mark)) {
            self.hasher.update(before);
            (self.mark, self.digest_at_mark, bytes) = (None, Some(self.hasher.digest()), after);
        }
        self.hasher.update(bytes);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Vec<u8> {
        (0..100_000u32).map(|index| (index % 251) as u8).collect()
    }

    #[test]
    fn the_digest_is_a_list_of_sha256s() {
        // Python: sha256(b"".join(sha256(data[i:i + 8192]).digest() for i in range(0, len(data) + 1, 8192)))
        let hex: String = Hasher::of(&sample()).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hex, "ec2bd97ce23e878e6bb982024478c5d7496cf0fd8c5f32b8b8e30c8edf98f705");
    }

    #[test]
    fn the_size_of_reads_does_not_matter() {
        let data = sample();
        for size in [1, 3, BLOCK_BYTES - 1, BLOCK_BYTES, 5 * BLOCK_BYTES + 1] {
            let mut reader = HashingReader::new(data.as_slice(), Some(20_000));
            while reader.read(&mut vec![0; size]).unwrap() > 0 {}
            assert_eq!(reader.hasher.digest(), Hasher::of(&data));
            assert_eq!(reader.digest_at_mark, Some(Hasher::of(&data[..20_000])));
        }
    }
}
