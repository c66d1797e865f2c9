//! Compiles the model that the command line names, and runs it on a grey image.

use rt_compiler::Tensor;

fn main() -> rt_compiler::Result<()> {
    let path = std::env::args_os().nth(1).expect("usage: embed MODEL");
    let model = rt_compiler::load(path)?.compile()?;
    let image = Tensor::from_elements(&[1, 3, 32, 32], &[0.5_f32; 3 * 32 * 32]);
    let outputs = model.run(&[image])?;
    println!("{:.3?}", outputs[0].elements::<f32>());
    Ok(())
}
