//! The backup file: `MAGIC`, a format number, and then one zstd frame of records.
//!
//! A record is its length in four bytes, and then postcard. The last holds the BLAKE3 hash of all
//! before it, so a file that was cut short or changed is known by its end at the latest.

use std::io::{self, BufReader, Read, Write};

use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result, Time};

const MAGIC: &[u8; 16] = b"hibernal backup\n";
const FORMAT: u8 = 1;
const COMPRESSION: i32 = 3;
/// Neither database stores a larger value.
const MAX_RECORD_BYTES: u64 = 1 << 30;

/// A stored format: add to the end only.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Head {
        schema: usize,
        taken_at: Time,
    },
    /// The data folder's key file, as it is.
    Key(Vec<u8>),
    /// Its rows follow.
    Table {
        name: String,
        columns: Vec<String>,
    },
    Row(Vec<Cell>),
    End {
        hash: [u8; 32],
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    Null,
    Integer(i64),
    Text(String),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

pub struct Writer<W: Write> {
    out: zstd::Encoder<'static, W>,
    hash: blake3::Hasher,
}

fn cannot_write(cause: io::Error) -> Error {
    Error::unavailable("write the backup")(cause)
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W) -> Result<Self> {
        out.write_all(&[&MAGIC[..], &[FORMAT]].concat())
            .map_err(cannot_write)?;
        Ok(Self {
            out: zstd::Encoder::new(out, COMPRESSION).map_err(cannot_write)?,
            hash: blake3::Hasher::new(),
        })
    }

    pub fn add(&mut self, record: &Record) -> Result<()> {
        let bytes = postcard::to_stdvec(record).expect("plain data");
        self.hash.update(&bytes);
        (self.out.write_all(&(bytes.len() as u32).to_le_bytes()))
            .and_then(|()| self.out.write_all(&bytes))
            .map_err(cannot_write)
    }

    pub fn finish(mut self) -> Result<()> {
        let hash = self.hash.finalize().into();
        self.add(&Record::End { hash })?;
        (self.out.finish().and_then(|mut out| out.flush())).map_err(cannot_write)
    }
}

pub struct Reader<R: Read> {
    from: zstd::Decoder<'static, BufReader<R>>,
    hash: blake3::Hasher,
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Code::DamagedData.error(format!("the backup was cut short or altered: {cause}"))
}

fn cannot_read(cause: io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => Error::unavailable("read the backup")(cause),
        None => damaged(cause),
    }
}

impl<R: Read> Reader<R> {
    pub fn new(mut from: R) -> Result<Self> {
        let mut head = Vec::new();
        (from
            .by_ref()
            .take(MAGIC.len() as u64 + 1)
            .read_to_end(&mut head))
        .map_err(cannot_read)?;
        match head.strip_prefix(MAGIC) {
            Some([FORMAT]) => Ok(Self {
                from: zstd::Decoder::new(from).map_err(cannot_read)?,
                hash: blake3::Hasher::new(),
            }),
            Some([format]) if *format > FORMAT => Err(Code::NewerData.error(format!(
                "the backup has format {format}, from a newer release; this one reads up to {FORMAT}"
            ))),
            _ => Err(Code::InvalidInput.error("this is not a file that `hibernal backup` made")),
        }
    }

    /// None at the end, once all that came before has proved whole.
    pub fn next(&mut self) -> Result<Option<Record>> {
        let (mut length, mut bytes) = ([0; 4], Vec::new());
        self.from.read_exact(&mut length).map_err(cannot_read)?;
        let length = u64::from(u32::from_le_bytes(length)).min(MAX_RECORD_BYTES);
        (self.from.by_ref().take(length).read_to_end(&mut bytes)).map_err(cannot_read)?;
        match postcard::from_bytes(&bytes).map_err(damaged)? {
            Record::End { hash } if self.hash.finalize() != hash => {
                Err(damaged("its hash is wrong"))
            }
            Record::End { .. } => match self.from.read(&mut [0]).map_err(cannot_read)? {
                0 => Ok(None),
                _ => Err(damaged("there is more after its end")),
            },
            record => {
                self.hash.update(&bytes);
                Ok(Some(record))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &[u8]) -> Result<Vec<Record>> {
        let mut reader = Reader::new(file)?;
        std::iter::from_fn(|| reader.next().transpose()).collect()
    }

    #[test]
    fn no_cut_addition_or_flipped_bit_gives_other_records() {
        let cells = vec![
            Cell::Null,
            Cell::Integer(i64::MIN),
            Cell::Text("é".into()),
            Cell::Bytes(vec![0; 300]),
        ];
        let records = [
            Record::Head {
                schema: 1,
                taken_at: Time(7),
            },
            Record::Row(cells),
        ];
        let mut file = Vec::new();
        let mut writer = Writer::new(&mut file).unwrap();
        records
            .iter()
            .for_each(|record| writer.add(record).unwrap());
        writer.finish().unwrap();

        assert_eq!(read(&file).unwrap(), records);
        assert!(read(&[&file[..], b"\n"].concat()).is_err());
        for length in 0..file.len() {
            assert!(read(&file[..length]).is_err(), "cut at {length}");
        }
        for bit in 0..file.len() * 8 {
            let mut changed = file.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            // A few bits of zstd's header, such as its window's size, change no content.
            assert!(
                read(&changed).ok().is_none_or(|got| got == records),
                "bit {bit}"
            );
        }
    }
}
