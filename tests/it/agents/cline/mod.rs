mod legacy;
mod store;
mod stream;
