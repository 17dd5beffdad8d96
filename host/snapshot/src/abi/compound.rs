use anyhow::{Context, Result};

use super::{Description, Layout, Reader, Value, Writer};

impl<T: Value> Value for Vec<T> {
    const LAYOUT: Layout = <(u32, u32)>::LAYOUT;

    fn describe(out: &mut Description) {
        out.group("list", T::describe);
    }

    fn lift(from: &mut Reader<'_>) -> Result<Self> {
        let (pointer, count) = <(u32, u32)>::lift(from)?;
        let count = count as usize;
        from.spend(count * size_of::<T>())?;
        from.in_memory(pointer, T::LAYOUT, count, |from| T::lift_many(from, count))
    }

    fn lower(self, to: &mut Writer<'_>) -> Result<()> {
        let count = self.len();
        let pointer = to.guest.allocate(T::LAYOUT, count)?;
        to.in_memory(pointer, T::LAYOUT, count, |to| T::lower_many(self, to))?;
        (pointer, count as u32).lower(to)
    }
}

impl Value for String {
    const LAYOUT: Layout = Vec::<u8>::LAYOUT;

    fn describe(out: &mut Description) {
        out.word("string");
    }

    fn lift(from: &mut Reader<'_>) -> Result<Self> {
        Self::from_utf8(Vec::lift(from)?).context("the guest gave a string that is not UTF-8")
    }

    fn lower(self, to: &mut Writer<'_>) -> Result<()> {
        self.into_bytes().lower(to)
    }
}

impl<T: Value> Value for Option<T> {
    const LAYOUT: Layout = Result::<(), T>::LAYOUT;

    fn describe(out: &mut Description) {
        out.group("variant", |out| {
            out.case::<()>("none");
            out.case::<T>("some");
        });
    }

    fn lift(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Result::<(), T>::lift(from)?.err())
    }

    fn lower(self, to: &mut Writer<'_>) -> Result<()> {
        self.map_or(Ok(()), Err).lower(to)
    }
}

impl<T: Value, E: Value> Value for Result<T, E> {
    const LAYOUT: Layout = Layout::variant(&[T::LAYOUT, E::LAYOUT]);

    fn describe(out: &mut Description) {
        out.group("variant", |out| {
            out.case::<T>("ok");
            out.case::<E>("err");
        });
    }

    fn lift(from: &mut Reader<'_>) -> Result<Self> {
        from.case(Self::LAYOUT, |from, case| {
            Ok(match case {
                0 => Some(Ok(T::lift(from)?)),
                1 => Some(Err(E::lift(from)?)),
                _ => None,
            })
        })
    }

    fn lower(self, to: &mut Writer<'_>) -> Result<()> {
        match self {
            Ok(value) => to.case(Self::LAYOUT, 0, value),
            Err(error) => to.case(Self::LAYOUT, 1, error),
        }
    }
}

macro_rules! tuples {
    ($(($($ty:ident $position:tt),*))*) => {$(
        impl<$($ty: Value),*> Value for ($($ty,)*) {
            const LAYOUT: Layout = Layout::record(&[$($ty::LAYOUT),*]);

            fn describe(out: &mut Description) {
                out.group("tuple", |_out| { $($ty::describe(_out);)* });
            }

            fn lift(from: &mut Reader<'_>) -> Result<Self> {
                from.within(Self::LAYOUT, |_from| Ok(($($ty::lift(_from)?,)*)))
            }

            fn lower(self, to: &mut Writer<'_>) -> Result<()> {
                to.within(Self::LAYOUT, |_to| {
                    $(self.$position.lower(_to)?;)*
                    Ok(())
                })
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
