//! Digests of content. A document has its SHA-256. A log, which is hashed again whenever it grows,
//! has its XXH3-128.

use std::io::{self, Read};

use sha2::{Digest as _, Sha256};
use twox_hash::XxHash3_128;

/// A log's fills the first half.
pub type Digest = [u8; 32];

pub(super) fn of_document(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

/// Hashes all that passes through it, and notes the digest on reaching one given length.
pub(super) struct HashingReader<R> {
    inner: R,
    hasher: XxHash3_128,
    pub length: u64,
    mark: Option<u64>,
    pub digest_at_mark: Option<Digest>,
}

impl<R> HashingReader<R> {
    pub fn new(inner: R, mark: Option<u64>) -> Self {
        Self { inner, hasher: XxHash3_128::new(), length: 0, mark, digest_at_mark: None }
    }

    pub fn digest(&self) -> Digest {
        let mut digest = Digest::default();
        digest[..16].copy_from_slice(&self.hasher.finish_128().to_be_bytes());
        digest
    }
}

impl<R: Read> Read for HashingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let mut bytes = &buffer[..count];
        let to_mark = self.mark.and_then(|mark| usize::try_from(mark - self.length).ok());
        if let Some((before, after)) = to_mark.and_then(|to_mark| bytes.split_at_checked(to_mark)) {
            self.hasher.write(before);
            (self.mark, self.digest_at_mark, bytes) = (None, Some(self.digest()), after);
        }
        self.hasher.write(bytes);
        self.length += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::xxh3::xxh3_128;

    #[test]
    fn a_document_has_its_plain_sha256() {
        // The first example of FIPS 180-2.
        let hex: String = of_document(b"abc").iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    }

    #[test]
    fn the_size_of_reads_does_not_matter() {
        let data: Vec<u8> = (0..100_000u32).map(|index| (index % 251) as u8).collect();
        for size in [1, 3, 1023, 1024, 40_001] {
            let mut reader = HashingReader::new(data.as_slice(), Some(20_000));
            while reader.read(&mut vec![0; size]).unwrap() > 0 {}
            assert_eq!(reader.digest()[..16], xxh3_128(&data).to_be_bytes());
            assert_eq!(reader.digest_at_mark.unwrap()[..16], xxh3_128(&data[..20_000]).to_be_bytes());
        }
    }
}
