/// Declares structs that stand for WIT records. Fields match by name and order.
#[macro_export]
macro_rules! record {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $ty:ty),* $(,)?
    })*) => {$(
        $(#[$meta])*
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $ty),* }

        const _: () = {
            use $crate::abi::{Description, Layout, Reader, Value, Writer, anyhow};

            impl Value for $name {
                const LAYOUT: Layout = Layout::record(&[$(<$ty>::LAYOUT),*]);

                fn describe(out: &mut Description) {
                    out.group("record", |out| {
                        $(out.group(stringify!($field).trim_start_matches("r#"), <$ty>::describe);)*
                    });
                }

                fn lift(from: &mut Reader<'_>) -> anyhow::Result<Self> {
                    from.within(Self::LAYOUT, |from| Ok(Self { $($field: Value::lift(from)?),* }))
                }

                fn lower(self, to: &mut Writer<'_>) -> anyhow::Result<()> {
                    to.within(Self::LAYOUT, |to| {
                        $(self.$field.lower(to)?;)*
                        Ok(())
                    })
                }
            }
        };
    )*};
}

/// Declares enums that stand for WIT variants and enums. Cases match by name and order.
#[macro_export]
macro_rules! variant {
    (@bind $binding:ident $ty:ty) => { $binding };
    ($($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$case_meta:meta])* $case:ident $(($ty:ty))?),* $(,)?
    })*) => {$(
        $(#[$meta])*
        $vis enum $name { $($(#[$case_meta])* $case $(($ty))?),* }

        // A case's payload is written `($ty)`, which is `()` where it has none.
        #[allow(unused_parens, clippy::double_parens)]
        const _: () = {
            use $crate::abi::{Description, Layout, Reader, Value, Writer, anyhow};

            #[allow(clippy::enum_variant_names)]
            enum Number { $($case),* }

            impl Value for $name {
                const LAYOUT: Layout = Layout::variant(&[$(<($($ty)?)>::LAYOUT),*]);

                fn describe(out: &mut Description) {
                    out.group("variant", |out| { $(out.case::<($($ty)?)>(stringify!($case));)* });
                }

                fn lift(from: &mut Reader<'_>) -> anyhow::Result<Self> {
                    from.case(Self::LAYOUT, |_from, number| {
                        $(if number == Number::$case as u32 {
                            return Ok(Some(Self::$case $((<$ty>::lift(_from)?))?));
                        })*
                        Ok(None)
                    })
                }

                fn lower(self, to: &mut Writer<'_>) -> anyhow::Result<()> {
                    match self {
                        $(Self::$case $(($crate::variant!(@bind payload $ty)))? => to.case(
                            Self::LAYOUT,
                            Number::$case as u32,
                            ($($crate::variant!(@bind payload $ty))?),
                        )),*
                    }
                }
            }
        };
    )*};
}

/// Declares structs of `bool` fields that stand for WIT flags, of which there may be eight.
#[macro_export]
macro_rules! flags {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident { $($flag:ident),* $(,)? })*) => {$(
        $(#[$meta])*
        $vis struct $name { $($vis $flag: bool),* }

        const _: () = {
            use $crate::abi::{Description, Layout, Reader, Value, Writer, anyhow};

            assert!(size_of::<$name>() <= 8);

            impl Value for $name {
                const LAYOUT: Layout = u8::LAYOUT;

                fn describe(out: &mut Description) {
                    out.group("flags", |out| { $(out.word(stringify!($flag));)* });
                }

                fn lift(from: &mut Reader<'_>) -> anyhow::Result<Self> {
                    let bits = u8::lift(from)?;
                    let [$($flag),*] = std::array::from_fn(|bit| bits >> bit & 1 == 1);
                    Ok(Self { $($flag),* })
                }

                fn lower(self, to: &mut Writer<'_>) -> anyhow::Result<()> {
                    let flags = [$(self.$flag),*].into_iter().rev();
                    flags.fold(0u8, |bits, flag| bits << 1 | u8::from(flag)).lower(to)
                }
            }
        };
    )*};
}
