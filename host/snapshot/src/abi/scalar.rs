use anyhow::Result;

use super::{Description, Layout, Reader, Value, Writer};

macro_rules! scalars {
    ($($ty:ty, $name:literal, $from_bits:expr, $to_bits:expr $(, { $($more:item)* })?;)*) => {$(
        impl Value for $ty {
            const LAYOUT: Layout = Layout::scalar(size_of::<$ty>());

            fn describe(out: &mut Description) {
                out.word($name);
            }

            fn lift(from: &mut Reader<'_>) -> Result<Self> {
                let convert: fn(u64) -> Self = $from_bits;
                Ok(convert(from.scalar(size_of::<Self>())))
            }

            fn lower(self, to: &mut Writer<'_>) -> Result<()> {
                let convert: fn(Self) -> u64 = $to_bits;
                to.scalar(size_of::<Self>(), convert(self));
                Ok(())
            }

            $($($more)*)?
        }
    )*};
}

scalars! {
    bool, "bool", |bits| bits as u32 != 0, u64::from;
    u8, "u8", |bits| bits as u8, u64::from, {
        fn lift_many(from: &mut Reader<'_>, count: usize) -> Result<Vec<u8>> {
            Ok(from.bytes(count).to_vec())
        }

        fn lower_many(items: Vec<u8>, to: &mut Writer<'_>) -> Result<()> {
            to.bytes(items.len()).copy_from_slice(&items);
            Ok(())
        }
    };
    u16, "u16", |bits| bits as u16, u64::from;
    u32, "u32", |bits| bits as u32, u64::from;
    u64, "u64", |bits| bits, |value| value;
    i32, "s32", |bits| bits as i32, |value| value.cast_unsigned().into();
    i64, "s64", u64::cast_signed, i64::cast_unsigned;
    f32, "f32", |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64, "f64", f64::from_bits, f64::to_bits;
}
