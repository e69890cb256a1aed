pub(super) static ADAPTERS: &[&dyn crate::Adapter] = &[];
