//! Small models of the usual families, written as exporters write them.

use fastrand::Rng;
use rt_compiler::Tensor;

/// A model, and inputs of the kind that it was made for.
pub struct Healthy {
    pub text: String,
    pub names: Vec<&'static str>,
    pub inputs: Vec<Tensor>,
    pub kind: Kind,
    /// Whether it was made for just these sizes.
    pub has_one_size: bool,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Image { channel_axis: usize },
    Wave,
    Text,
}

impl Healthy {
    pub fn random(rng: &mut Rng) -> Healthy {
        let mut graph = Graph::new(rng.fork());
        match rng.usize(..8) {
            0 | 1 => graph.classifier(),
            2 => graph.vision_transformer(),
            3 => graph.u_net(),
            4 => graph.detector(),
            5 => graph.speech_encoder(),
            _ => graph.decoder(),
        }
    }
}

pub fn random(shape: &[usize], rng: &mut Rng) -> Tensor {
    let elements: Vec<f32> = (0..shape.iter().product()).map(|_: usize| rng.f32() - 0.5).collect();
    Tensor::from_elements(shape, &elements)
}

/// The text of a function in the making.
pub struct Graph {
    rng: Rng,
    arguments: Vec<String>,
    lines: Vec<String>,
}

impl Graph {
    pub fn new(rng: Rng) -> Graph {
        Graph { rng, arguments: Vec::new(), lines: Vec::new() }
    }

    /// An input whose `extents` are numbers or names.
    pub fn input(&mut self, name: &str, extents: &[impl AsRef<str>], element: &str) -> String {
        let extents: Vec<&str> = extents.iter().map(AsRef::as_ref).collect();
        let shown: String = extents
            .iter()
            .map(|it| it.parse::<i64>().map_or("?x".into(), |n| format!("{n}x")))
            .collect();
        let symbols = if shown.contains('?') {
            format!(", #graph.dims<{}>", extents.join(", "))
        } else {
            String::new()
        };
        self.arguments.push(format!("%{name}: tensor<{shown}{element}{symbols}>"));
        format!("%{name}")
    }

    /// A graph op that gives floats, unless `text` has its type.
    pub fn op(&mut self, text: &str) -> String {
        let name = format!("%v{}", self.lines.len());
        let ty = if text.contains(" : tensor") { "" } else { " : tensor<*xf32>" };
        self.lines.push(format!("  {name} = graph.{text}{ty}\n"));
        name
    }

    pub fn weight(&mut self, shape: &[usize]) -> String {
        let data: String =
            random(shape, &mut self.rng).data().iter().map(|byte| format!("{byte:02X}")).collect();
        let sizes: String = shape.iter().map(|size| format!("{size}x")).collect();
        self.op(&format!("constant dense<\"0x{data}\"> : tensor<{sizes}f32>"))
    }

    pub fn ints(&mut self, values: &[i64]) -> String {
        self.op(&format!("constant dense<{values:?}> : tensor<{}xi64>", values.len()))
    }

    pub fn reshape(&mut self, input: &str, shape: &[i64]) -> String {
        let shape = self.ints(shape);
        self.op(&format!("reshape {input}, {shape} {{copy_zeros = true}}"))
    }

    /// `op` of `input` and a new weight of `shape`.
    pub fn with_weight(
        &mut self,
        op: &str,
        input: &str,
        shape: &[usize],
        attributes: &str,
    ) -> String {
        let weight = self.weight(shape);
        self.op(&format!("{op} {input}, {weight} {attributes}"))
    }

    pub fn finish(&self, output: &str) -> String {
        let (arguments, body) = (self.arguments.join(", "), self.lines.concat());
        format!(
            "func.func @main({arguments}) -> tensor<*xf32> {{\n{body}  return {output} : tensor<*xf32>\n}}\n"
        )
    }

    /// A model of an image of `grid` cells of `stride` pixels. `body` gets it with its channels first.
    fn of_image(
        &mut self,
        grid: [usize; 2],
        stride: usize,
        has_one_size: bool,
        body: impl FnOnce(&mut Graph, &str) -> String,
    ) -> Healthy {
        let mut shape = vec![1, 3, grid[0] * stride, grid[1] * stride];
        let mut extents: Vec<String> = shape.iter().map(ToString::to_string).collect();
        // Exporters leave nothing open, the batch, the sides too, or all.
        let open = [&[][..], &[0], &[0, 2, 3], &[0, 2, 3], &[0, 1, 2, 3]][self.rng.usize(..5)];
        for &axis in open {
            extents[axis] = ["batch", "channels", "height", "width"][axis].to_owned();
        }
        let channel_axis = if self.rng.usize(..3) == 0 { 3 } else { 1 };
        if channel_axis == 3 {
            shape[1..].rotate_left(1);
            extents[1..].rotate_left(1);
        }
        let mut image = self.input("image", &extents, "f32");
        if channel_axis == 3 {
            image = self.op(&format!("transpose {image} {{perm = [0, 3, 1, 2]}}"));
        }
        let output = body(self, &image);
        let inputs = vec![random(&shape, &mut self.rng)];
        let has_one_size = has_one_size || !open.contains(&2);
        Healthy {
            text: self.finish(&output),
            names: vec!["image"],
            inputs,
            kind: Kind::Image { channel_axis },
            has_one_size,
        }
    }

    /// Mostly square, as real ones are.
    fn grid(&mut self) -> [usize; 2] {
        let rows = self.rng.usize(3..8);
        [rows, if self.rng.usize(..4) == 0 { rows + self.rng.usize(1..4) } else { rows }]
    }

    fn classifier(&mut self) -> Healthy {
        let (grid, depth) = (self.grid(), self.rng.u32(1..3));
        self.of_image(grid, 2_usize.pow(depth), true, |graph, image| {
            let mut x = graph.with_weight("conv", image, &[4, 3, 3, 3], "{pads = [1, 1, 1, 1]}");
            for _ in 0..depth {
                x = graph.op(&format!("max_pool {x} {{kernel = [2, 2], strides = [2, 2]}}"));
            }
            let features = 4 * grid[0] * grid[1];
            let rows = match graph.rng.usize(..4) {
                0 => graph.reshape(&x, &[1, -1]),
                1 => graph.reshape(&x, &[-1, features as i64]),
                2 => graph.reshape(&x, &[1, features as i64]),
                _ => graph.op(&format!("flatten {x} {{axis = 1}}")),
            };
            graph.with_weight("matmul", &rows, &[features, 5], "")
        })
    }

    fn vision_transformer(&mut self) -> Healthy {
        let (grid, patch) = (self.grid(), self.rng.usize(2..9));
        self.of_image(grid, patch, true, |graph, image| {
            let x = graph.with_weight(
                "conv",
                image,
                &[4, 3, patch, patch],
                &format!("{{strides = [{patch}, {patch}]}}"),
            );
            let x = graph.reshape(&x, &[0, 4, -1]);
            let (x, class) = (
                graph.op(&format!("transpose {x} {{perm = [0, 2, 1]}}")),
                graph.weight(&[1, 1, 4]),
            );
            let x = graph.op(&format!("concat {class}, {x} {{axis = 1}}"));
            graph.with_weight("binary add", &x, &[1, grid[0] * grid[1] + 1, 4], "")
        })
    }

    fn u_net(&mut self) -> Healthy {
        let (grid, depth) = (self.grid(), self.rng.u32(1..4));
        self.of_image(grid, 2_usize.pow(depth), false, |graph, image| {
            let mut levels = vec![graph.with_weight("conv", image, &[2, 3, 1, 1], "")];
            for level in 0..depth as usize {
                levels.push(graph.op(&format!(
                    "max_pool {} {{kernel = [2, 2], strides = [2, 2]}}",
                    levels[level]
                )));
            }
            let mut x = levels.pop().unwrap();
            while let Some(skip) = levels.pop() {
                x = graph.with_weight("conv_transpose", &x, &[2, 2, 2, 2], "{strides = [2, 2]}");
                x = if graph.rng.bool() {
                    graph.op(&format!("binary add {x}, {skip}"))
                } else {
                    let joined = graph.op(&format!("concat {x}, {skip} {{axis = 1}}"));
                    graph.with_weight("conv", &joined, &[2, 4, 1, 1], "")
                };
            }
            x
        })
    }

    fn detector(&mut self) -> Healthy {
        let (grid, stride) = (self.grid(), [2, 4, 8][self.rng.usize(..3)]);
        self.of_image(grid, stride, true, |graph, image| {
            let x = graph.with_weight(
                "conv",
                image,
                &[6, 3, stride, stride],
                &format!("{{strides = [{stride}, {stride}]}}"),
            );
            graph.reshape(&x, &[1, 2, 3, grid[0] as i64, grid[1] as i64])
        })
    }

    fn speech_encoder(&mut self) -> Healthy {
        let wave = self.input("wave", &["batch", "samples"], "f32");
        let mut x = self.op(&format!("unsqueeze {wave} {{axes = [1]}}"));
        for _ in 0..self.rng.usize(2..4) {
            let taps = self.rng.usize(3..6);
            x = self.with_weight("conv", &x, &[1, 1, taps], "{strides = [2]}");
        }
        let inputs = vec![random(&[1, self.rng.usize(60..200)], &mut self.rng)];
        Healthy {
            text: self.finish(&x),
            names: vec!["wave"],
            inputs,
            kind: Kind::Wave,
            has_one_size: false,
        }
    }

    fn decoder(&mut self) -> Healthy {
        let (length, has_cache) = (self.rng.usize(4..9), self.rng.bool());
        let past = if has_cache { self.rng.usize(0..4) } else { 0 };
        let mask_length = if has_cache || self.rng.bool() { "total" } else { "length" };
        let tokens: Vec<i64> = (0..length).map(|_| self.rng.i64(0..9)).collect();
        let mut ports = vec![
            ("input_ids", vec!["batch", "length"], Tensor::from_elements(&[1, length], &tokens)),
            (
                "attention_mask",
                vec!["batch", mask_length],
                Tensor::from_elements(&[1, past + length], &vec![1_i64; past + length]),
            ),
        ];
        if has_cache {
            ports.push((
                "past_key",
                vec!["batch", "past", "4"],
                random(&[1, past, 4], &mut self.rng),
            ));
        }
        self.rng.shuffle(&mut ports);
        for (name, extents, array) in &ports {
            self.input(name, extents, array.dtype().name());
        }

        let table = self.weight(&[9, 4]);
        let queries = self.op(&format!("gather {table}, %input_ids {{axis = 0}}"));
        let keys = if has_cache {
            self.op(&format!("concat %past_key, {queries} {{axis = 1}}"))
        } else {
            queries.clone()
        };
        let turned = self.op(&format!("transpose {keys} {{perm = [0, 2, 1]}}"));
        let scores = self.op(&format!("matmul {queries}, {turned}"));
        let mask = self.op("cast %attention_mask {to = f32}");
        let mask = self.op(&format!("unsqueeze {mask} {{axes = [1]}}"));
        let masked = self.op(&format!("binary mul {scores}, {mask}"));
        let output = self.op(&format!("matmul {masked}, {keys}"));
        let (names, inputs) = ports.into_iter().map(|(name, _, array)| (name, array)).unzip();
        Healthy { text: self.finish(&output), names, inputs, kind: Kind::Text, has_one_size: true }
    }
}
