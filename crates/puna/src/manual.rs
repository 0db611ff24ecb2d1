//! The manual. Start with the [tutorial].

macro_rules! pages {
    ($($name:ident)*) => {$(
        #[doc = puna_macros::manual_page!($name)]
        pub mod $name {
            // Tells Cargo that the documentation depends on the file.
            const _: &str = include_str!(concat!("../docs/", stringify!($name), ".md"));
        }
    )*};
}

pages! {
    algorithms architecture backends collections compiler debugging globals glossary guarantees irregular kernels maths memory
    migration performance queues tuning tutorial types
}
