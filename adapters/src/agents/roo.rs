pub(super) static ADAPTERS: &[&dyn crate::Adapter] = &[];

/// Whether a task's file belongs to Roo Code or Kilo Code rather than to Cline.
pub(super) fn owns(file: &crate::Candidate) -> bool {
    matches!(&*file.ancestor(3), "rooveterinaryinc.roo-cline" | "kilocode.kilo-code")
}
