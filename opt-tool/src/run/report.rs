//! What `rt-run` prints, as text or as JSON.

use std::time::Duration;

use rt_compiler::{CacheUse, CompiledModel, Placement};
use rt_runtime::Kernel;
use serde_json::{Value, json};

use super::measure::{Measured, median};
use super::summary;

pub struct Report<'a> {
    pub model: &'a CompiledModel,
    /// From the model's file to something that can run.
    pub compile_time: Duration,
    pub measured: &'a Measured,
}

impl Report<'_> {
    pub fn text(&self, shows_time: bool) -> String {
        let outputs = self.model.signature().outputs.iter().zip(&self.measured.outputs);
        let mut text: String =
            outputs.map(|(port, tensor)| summary::describe(&port.name, tensor)).collect();
        if !self.measured.kernels.is_empty() {
            text += &self.profile();
        }
        if shows_time {
            let runs = &self.measured.runs;
            let worker = match self.model.placement() {
                Placement::Threads(1) => "1 thread".to_owned(),
                Placement::Threads(count) => format!("{count} threads"),
                Placement::Device { name, .. } => name,
            };
            let is_hit = self.model.cache_use() == CacheUse::Hit;
            let made = if is_hit { "from the cache" } else { "compiled" };
            text += &format!(
                "\nmedian {:.3} ms, fastest {:.3} ms, over {} runs on {worker}; {made} in {:.0} ms\n",
                ms(median(runs)),
                ms(runs[0]),
                runs.len(),
                ms(self.compile_time),
            );
        }
        text
    }

    pub fn json(&self) -> String {
        let Measured { outputs, runs, .. } = self.measured;
        let outputs = self.model.signature().outputs.iter().zip(outputs);
        let outputs = outputs.map(|(port, tensor)| json!({"name": port.name, "dtype": tensor.dtype().name(), "shape": tensor.shape()}));
        let mut object = json!({
            "compile_ms": ms(self.compile_time),
            "cache": self.model.cache_use().name(),
            "median_ms": ms(median(runs)),
            "min_ms": ms(runs[0]),
            "runs": runs.len(),
            "threads": match self.model.placement() {
                Placement::Threads(count) => count,
                Placement::Device { .. } => 1,
            },
            "outputs": outputs.collect::<Value>(),
        });
        if !self.measured.kernels.is_empty() {
            let each = self.kernels().map(|(Kernel { function, nodes, flops }, time)| {
                json!({"kernel": function, "nodes": nodes, "median_ms": ms(time), "flops": flops, "gflops": gflops(*flops, time)})
            });
            object["kernels"] = each.collect();
        }
        if let Placement::Device { name, kernels } = self.model.placement() {
            object["device"] = name.into();
            for (row, place) in kernels.into_iter().enumerate() {
                object["kernels"][row]["where"] = place.into();
            }
        }
        format!("{object}\n")
    }

    fn kernels(&self) -> impl Iterator<Item = (&Kernel, Duration)> {
        self.model.kernels().iter().zip(self.measured.kernels.iter().copied())
    }

    /// One row for each kernel, in the order in which they run.
    fn profile(&self) -> String {
        let total: Duration = self.measured.kernels.iter().sum();
        let width = self
            .kernels()
            .map(|(kernel, _)| kernel.function.len())
            .fold("kernel".len(), usize::max);
        let places = match self.model.placement() {
            Placement::Device { kernels, .. } => Some(kernels),
            Placement::Threads(_) => None,
        };
        let places = places.as_deref();
        let place = |name: &str| places.map_or(String::new(), |_| format!("{name:8}  "));
        let row = |time: Duration, flops, at: &str, kernel: &str, nodes: &str| {
            let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
            let rate = gflops(flops, time).map_or("-".into(), |rate| format!("{rate:.1}"));
            let row = format!(
                "{:9.3} {share:5.1}% {rate:>8}  {}{kernel:width$}  {nodes}",
                ms(time),
                place(at)
            );
            format!("{}\n", row.trim_end())
        };
        let mut text = format!(
            "\n{:>9} {:>6} {:>8}  {}{:width$}  nodes\n",
            "ms",
            "share",
            "GFLOP/s",
            place("where"),
            "kernel"
        );
        text.extend(self.kernels().zip(0..).map(|((kernel, time), number)| {
            let at = places.map_or("", |places| places[number]);
            row(time, kernel.flops, at, &kernel.function, &kernel.nodes)
        }));
        let flops =
            self.kernels().filter_map(|(kernel, _)| kernel.flops).reduce(u64::saturating_add);
        text + &row(total, flops, "", "total", "")
    }
}

fn ms(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

fn gflops(flops: Option<u64>, time: Duration) -> Option<f64> {
    flops
        .filter(|&flops| flops > 0 && !time.is_zero())
        .map(|flops| flops as f64 / time.as_nanos() as f64)
}
