//! Tensors that a worker holds for this client.

use std::{any::Any, sync::Arc};

use async_trait::async_trait;
use tensorpen_proto::{self as pb, item};

use super::{
    connection::Connection,
    transfer::{self, Assembly, INLINE},
    wire,
};
use crate::{
    DType, Result,
    runtime::{RemoteTensor, Value},
    sandbox::Control,
    tensor::Charged,
};

pub struct Held {
    connection: Arc<Connection>,
    pub handle: pb::Handle,
    dtype: DType,
    shape: Vec<usize>,
    /// Of a small tensor, which travelled inside a control message.
    copy: Option<Charged>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.connection.send(item::Kind::Drop(self.handle));
    }
}

pub fn handle(op_id: u64, output_num: u32) -> pb::Handle {
    pb::Handle { origin: 0, op_id, output_num }
}

impl Connection {
    /// The value as this worker holds it, sent there if need be.
    pub async fn hold(self: &Arc<Self>, value: Value, control: &Control) -> Result<Arc<Held>> {
        if let Value::Remote(tensor) = &value
            && let Ok(held) = (tensor.clone() as Arc<dyn Any + Send + Sync>).downcast::<Held>()
            && Arc::ptr_eq(&held.connection, self)
        {
            return Ok(held);
        }
        let tensor = value.into_local(control).await?;
        let (dtype, shape) = (tensor.dtype(), tensor.shape().to_vec());
        let (handle, r#type) = (handle(self.new_id(), 0), wire::type_to_wire(dtype, &shape));
        let copy = (tensor.as_bytes().len() <= INLINE).then(|| tensor.clone());
        let held = Arc::new(Held { connection: self.clone(), handle, dtype, shape, copy });
        let data = transfer::tensor_bytes(tensor);
        if held.copy.is_some() {
            let tensor = Some(pb::Tensor { r#type, data: Some(data) });
            self.send(item::Kind::Store(pb::Store { handle: Some(handle), tensor }));
            return Ok(held);
        }
        let header = pb::upload_request::Header {
            context: Some(self.context),
            handle: Some(handle),
            r#type,
        };
        let messages =
            transfer::messages(header, data, |header, chunk| pb::UploadRequest { header, chunk });
        let uploaded = self.bulk.clone().upload(tokio_stream::iter(messages)).await;
        uploaded.map(|_| held).map_err(|status| self.failed(&status))
    }

    pub fn result(self: &Arc<Self>, handle: pb::Handle, tensor: pb::Tensor) -> Result<Value> {
        let (dtype, shape) = wire::tensor_type(tensor.r#type).map_err(wire::bad_reply)?;
        let copy = tensor.data.map(|data| {
            let tensor =
                crate::Tensor::from_bytes(dtype, &shape, &data).map_err(wire::bad_reply)?;
            self.account.adopt(tensor)
        });
        let (connection, copy) = (self.clone(), copy.transpose()?);
        Ok(Value::Remote(Arc::new(Held { connection, handle, dtype, shape, copy })))
    }
}

#[async_trait]
impl RemoteTensor for Held {
    fn dtype(&self) -> DType {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    async fn download(&self, control: &Control) -> Result<Charged> {
        if let Some(copy) = &self.copy {
            return Ok(copy.clone());
        }
        let connection = &self.connection;
        let mut tensor = connection.account.draft(self.dtype, &self.shape)?;
        let request =
            pb::DownloadRequest { context: Some(connection.context), handle: Some(self.handle) };
        let receive = async {
            let failed = |status| connection.failed(&status);
            let mut chunks =
                connection.bulk.clone().download(request).await.map_err(failed)?.into_inner();
            let mut assembly = Assembly::new(tensor.draft.bytes_mut());
            while let Some(message) = chunks.message().await.map_err(failed)? {
                assembly.push(&message.chunk).map_err(wire::bad_reply)?;
            }
            assembly.finish().map_err(wire::bad_reply)
        };
        control.guard(receive).await?;
        Ok(tensor.finish())
    }
}
