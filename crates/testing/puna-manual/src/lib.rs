//! Makes each Rust block of the README and of `docs/` a doctest.

macro_rules! pages {
    ($($name:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme = "README.md",
    algorithms = "docs/algorithms.md",
    architecture = "docs/architecture.md",
    collections = "docs/collections.md",
    compiler = "docs/compiler.md",
    debugging = "docs/debugging.md",
    globals = "docs/globals.md",
    glossary = "docs/glossary.md",
    guarantees = "docs/guarantees.md",
    irregular = "docs/irregular.md",
    kernels = "docs/kernels.md",
    maths = "docs/maths.md",
    memory = "docs/memory.md",
    migration = "docs/migration.md",
    queues = "docs/queues.md",
    tuning = "docs/tuning.md",
    tutorial = "docs/tutorial.md",
}
