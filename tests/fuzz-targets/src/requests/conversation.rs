//! Chooses RPCs that mostly name what earlier ones have made.

use bytes::Bytes;
use tensorpen::DType;
use tensorpen_proto::{self as pb, item::Kind};

use super::{
    FUNCTIONS, MODULE,
    link::part,
    sending::{Rpc, Sender},
};
use crate::{choices::Choices, manifests::any_attribute};

const SECRET: Bytes = Bytes::from_static(b"secret");
const TASKS: [&str; 3] = ["/job:w/replica:0/task:0", "/job:w/replica:0/task:1", "/job:w/task:2"];

pub struct Conversation<'a> {
    pub choices: Choices<'a>,
    pub sender: Sender,
    incarnation: u64,
    module_hash: Bytes,
    /// The context of task `n` has this id plus `n`.
    first_id: u64,
    /// The task and the origin that the present RPC is for.
    place: (usize, u64),
    last_op: u64,
    made: Vec<Made>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Tensor,
    Variable,
    Function,
}

#[derive(Clone, Copy)]
struct Made {
    sort: Sort,
    task: usize,
    handle: pb::Handle,
}

impl<'a> Conversation<'a> {
    pub fn new(
        input: &'a [u8],
        address: &str,
        incarnation: u64,
        module_hash: Bytes,
        first_id: u64,
    ) -> Self {
        let sender = Sender { address: address.into(), ..Default::default() };
        let (choices, place, made) = (Choices(input), (0, 0), Vec::new());
        Self { choices, sender, incarnation, module_hash, first_id, place, last_op: 0, made }
    }

    pub fn opening(&mut self) -> [Rpc; 2] {
        [0, 1].map(|task| {
            self.place.0 = task;
            self.create_context()
        })
    }

    pub fn next_rpc(&mut self) -> Rpc {
        self.place = (self.choices.pick(&[0, 0, 0, 1]), self.choices.pick(&[0, 0, 0, 1]));
        macro_rules! send {
            ($method:literal, $messages:expr) => {{
                let messages = $messages;
                self.sender.rpc($method, messages, &mut self.choices)
            }};
        }
        match self.choices.below(24) {
            0..12 => send!("Worker/Enqueue", self.stream()),
            12..15 => send!("Worker/Call", [self.call()]),
            15..17 => send!("Worker/Upload", self.upload()),
            17..19 => send!("Worker/Download", [self.download()]),
            19 => send!("Worker/Put", [self.part(), pb::PutRequest::default()]),
            20 => send!("Worker/RegisterFunction", [self.manifest()]),
            21 => send!("Worker/KeepAlive", self.context()),
            22 if self.choices.one_in(2) => send!("Worker/CloseContext", self.context()),
            _ => self.create_context(),
        }
    }

    fn create_context(&mut self) -> Rpc {
        let request = pb::CreateContextRequest {
            id: self.choices.mostly(self.first_id + self.place.0 as u64),
            task: self.choices.word(&[TASKS[self.place.0]]),
            deterministic: self.choices.one_in(8),
            lease_ms: self.choices.mostly(0),
            required_features: vec![self.choices.word(&["peers", "resume"])],
            secret: SECRET,
            cluster: self.cluster(1),
        };
        self.sender.rpc("Worker/CreateContext", [request], &mut self.choices)
    }

    fn cluster(&mut self, view: u64) -> Option<pb::Cluster> {
        let count = self.choices.pick(&[2, 2, 3, 1]);
        let task = |task: usize| pb::cluster::Task {
            name: self.choices.word(&[TASKS[task]]),
            cpu_devices: self.choices.mostly(2) as u32,
            context_id: self.choices.mostly(self.first_id + task as u64),
            address: String::new(),
        };
        let tasks = (0..count).map(task).collect();
        Some(pb::Cluster { view: self.choices.mostly(view), tasks })
    }

    fn context(&mut self) -> Option<pb::ContextRef> {
        let (id, incarnation) =
            (self.first_id + self.place.0 as u64, self.choices.mostly(self.incarnation));
        Some(pb::ContextRef { id, incarnation, secret: SECRET })
    }

    fn new_handle(&mut self, sort: Sort) -> pb::Handle {
        self.last_op += 1;
        let (task, origin) = self.place;
        let handle = pb::Handle { origin, op_id: self.choices.mostly(self.last_op), output_num: 0 };
        self.made.insert(0, Made { sort, task, handle });
        handle
    }

    fn earlier(&mut self, sort: Sort, task: usize) -> pb::Handle {
        let takes_any = self.choices.one_in(32);
        let fits = |made: &&Made| takes_any || (made.sort, made.task) == (sort, task);
        let handles: Vec<_> =
            self.made.iter().filter(fits).map(|made| made.handle).take(8).collect();
        let handle =
            if handles.is_empty() { Default::default() } else { self.choices.pick(&handles) };
        pb::Handle { output_num: self.choices.mostly(0) as u32, ..handle }
    }

    fn own(&mut self, sort: Sort) -> pb::Handle {
        self.earlier(sort, self.place.0)
    }

    fn holder(&mut self, task: usize) -> Option<pb::Holder> {
        let incarnation = self.choices.mostly(self.incarnation);
        Some(pb::Holder { task: self.choices.word(&[TASKS[task]]), incarnation })
    }

    fn tensor(&mut self) -> pb::Tensor {
        let usual: [(_, &[u64]); 8] = [
            (DType::F32, &[2]),
            (DType::F32, &[2]),
            (DType::F32, &[2]),
            (DType::I64, &[2]),
            (DType::I64, &[0]),
            (DType::Bool, &[2, 1]),
            (DType::F16, &[]),
            (DType::U8, &[70_000]),
        ];
        let (dtype, shape) = self.choices.pick(&usual);
        let mut data = vec![0; dtype.size() * shape.iter().product::<u64>() as usize];
        data.iter_mut().take(1).for_each(|byte| *byte = self.choices.byte() % 4);
        let shape = shape.iter().map(|&size| self.choices.mostly(size)).collect();
        let dtype = self.choices.mostly(dtype.code().into()) as u32;
        pb::Tensor { r#type: Some(pb::TensorType { dtype, shape }), data: Some(data.into()) }
    }

    fn manifest(&mut self) -> pb::Manifest {
        let (module_hash, name) = (self.module_hash.clone(), self.choices.word(&FUNCTIONS));
        let mut bindings = Vec::new();
        if self.choices.one_in(8) {
            let value = pb::manifest::binding::Value::Attribute(any_attribute(&mut self.choices));
            bindings.push(pb::manifest::Binding { name: "n".into(), value: Some(value) });
        }
        pb::Manifest { functions: vec![pb::manifest::Function { module_hash, name, bindings }] }
    }

    fn part(&mut self) -> pb::PutRequest {
        let tensor = self.tensor();
        let mut part = match self.choices.one_in(2) {
            true => part(None, &MODULE),
            false => part(tensor.r#type, &tensor.data.unwrap()),
        };
        let header = part.header.as_mut().unwrap();
        header.length = self.choices.mostly(header.length);
        header.hash = if self.choices.one_in(8) { self.module_hash.clone() } else { Bytes::new() };
        part
    }

    fn attributes(&mut self) -> std::collections::BTreeMap<String, pb::Attribute> {
        let is_given = self.choices.one_in(8);
        is_given
            .then(|| (self.choices.word(&["n"]), any_attribute(&mut self.choices)))
            .into_iter()
            .collect()
    }

    fn options(&mut self) -> Option<pb::Options> {
        let choices = &mut self.choices;
        let number = |choices: &mut Choices| choices.one_in(3).then(|| choices.wild());
        let label = |choices: &mut Choices| pb::options::Label {
            key: choices.word(&["k", ""]),
            value: choices.word(&["v"]),
        };
        choices.one_in(4).then(|| pb::Options {
            timeout_us: number(choices),
            cpu_time_us: number(choices),
            memory: number(choices),
            threads: number(choices).map(|threads| threads as u32),
            fresh: choices.one_in(2),
            labels: choices.list(2, label),
        })
    }

    fn call(&mut self) -> pb::CallRequest {
        let input = pb::call_request::Input {
            name: self.choices.word(&["", "xs"]),
            tensor: Some(self.tensor()),
        };
        pb::CallRequest {
            function_hash: if self.choices.one_in(16) {
                self.module_hash.clone()
            } else {
                Bytes::new()
            },
            inputs: vec![input; self.choices.pick(&[1, 2, 0])],
            attributes: self.attributes(),
            options: self.options(),
            parts: self.choices.one_in(4).then(|| self.part()).into_iter().collect(),
            manifest: (!self.choices.one_in(16)).then(|| self.manifest()),
        }
    }

    fn upload(&mut self) -> [pb::UploadRequest; 2] {
        let (context, handle, tensor) =
            (self.context(), Some(self.new_handle(Sort::Tensor)), self.tensor());
        let header = Some(pb::upload_request::Header { context, handle, r#type: tensor.r#type });
        let mut chunk = tensor.data.unwrap();
        let rest = chunk.split_off(self.choices.below(8).min(chunk.len()));
        [pb::UploadRequest { header, chunk }, pb::UploadRequest { header: None, chunk: rest }]
    }

    fn download(&mut self) -> pb::DownloadRequest {
        let (context, handle) = (self.context(), Some(self.own(Sort::Tensor)));
        let offset = self.choices.pick(&[0, 1, 8, 9]);
        pb::DownloadRequest {
            context,
            handle,
            offset: self.choices.mostly(offset),
            after_items: self.choices.mostly(0),
        }
    }

    fn stream(&mut self) -> Vec<pb::EnqueueRequest> {
        let mode = self.choices.pick(&[0, 0, 0, 1, 1, 2]);
        let mut open = Some(pb::Open {
            context: self.context(),
            origin: self.choices.mostly(self.place.1),
            mode: self.choices.mostly(mode) as i32,
            from_worker: self.choices.one_in(8),
            replaces: self.choices.one_in(8).then_some(1 - self.place.1),
        });
        let count = 1 + self.choices.below(2);
        let request = |_| pb::EnqueueRequest {
            open: open.take(),
            items: (0..self.choices.below(10))
                .map(|_| pb::Item { kind: Some(self.item()) })
                .collect(),
            replies_received: if self.choices.one_in(8) { self.choices.wild() } else { 0 },
        };
        (0..count).map(request).collect()
    }

    fn item(&mut self) -> Kind {
        let lacks =
            |sort| !self.made.iter().any(|made| (made.sort, made.task) == (sort, self.place.0));
        let needed = [Sort::Tensor, Sort::Function, Sort::Variable].into_iter().position(lacks);
        match needed.unwrap_or_else(|| self.choices.below(24)) {
            0 | 3 | 4 => Kind::Store(pb::Store {
                handle: Some(self.new_handle(Sort::Tensor)),
                tensor: Some(self.tensor()),
            }),
            1 | 5 => Kind::Instantiate(pb::Instantiate {
                op_id: self.new_handle(Sort::Function).op_id,
                manifest: Some(self.manifest()),
                function_hash: Bytes::new(),
            }),
            2 => Kind::NewVariable(pb::NewVariable {
                value: Some(self.own(Sort::Tensor)),
                op_id: self.new_handle(Sort::Variable).op_id,
                keeps_writes: self.choices.one_in(3),
            }),
            6 | 7 => Kind::Pull(pb::Pull {
                holder: self.holder(1 - self.place.0),
                handle: Some(self.earlier(Sort::Tensor, 1 - self.place.0)),
                op_id: self.new_handle(Sort::Tensor).op_id,
                after_items: self.choices.mostly(0),
            }),
            8 => Kind::Update(pb::Update { op_id: 0, cluster: self.cluster(self.last_op) }),
            9 => Kind::Release(self.own(Sort::Function).op_id),
            10 => {
                let sort = self.choices.pick(&[Sort::Tensor, Sort::Variable]);
                Kind::Drop(self.own(sort))
            }
            11 => Kind::Cancel(self.own(Sort::Tensor).op_id),
            12 => Kind::Abandon(
                self.own(Sort::Tensor).op_id.wrapping_add(self.choices.pick(&[0, 0, 1])),
            ),
            13 => Kind::ForgetModule(self.module_hash.clone()),
            _ => Kind::Run(self.run()),
        }
    }

    fn run(&mut self) -> pb::Run {
        let operation = if self.choices.one_in(3) { 1 + self.choices.below(6) } else { 0 };
        let tensors = [self.choices.pick(&[1, 1, 2]), 0, 1, 1, 1, 2, 0][operation];
        let mut arguments: Vec<_> = (0..tensors).map(|_| self.argument(Sort::Tensor)).collect();
        if operation > 0 {
            arguments.insert(0, self.argument(Sort::Variable));
        } else if self.choices.one_in(2) {
            arguments.push(pb::run::Argument { name: "v".into(), ..self.argument(Sort::Variable) });
        }
        pb::Run {
            function_id: self.own(Sort::Function).op_id,
            op_id: self.new_handle(Sort::Tensor).op_id,
            operation: self.choices.mostly(operation as u64) as i32,
            device: self.choices.word(&["", "", "", "", "", "CPU:1", "/task:1", "/task:2"]),
            arguments,
            attributes: self.attributes(),
            options: self.options(),
            prepare: self.choices.one_in(16),
            report_nested: self.choices.one_in(2),
            depth: if self.choices.one_in(8) { self.choices.wild() as u32 } else { 0 },
            on_behalf: self.choices.one_in(8),
        }
    }

    fn argument(&mut self, sort: Sort) -> pb::run::Argument {
        let is_away = sort == Sort::Variable && self.choices.one_in(4);
        let task = self.place.0 ^ usize::from(is_away);
        pb::run::Argument {
            name: self.choices.word(&[""]),
            handle: Some(self.earlier(sort, task)),
            last_use: self.choices.one_in(8),
            holder: if is_away { self.holder(task) } else { None },
            r#type: if is_away { self.tensor().r#type } else { None },
        }
    }
}
