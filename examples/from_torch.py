import onnxruntime
import torch

import regraft

net, x = torch.nn.TransformerEncoderLayer(64, 4, batch_first=True).eval(), torch.randn(2, 10, 64)
torch.onnx.export(net, (x,), "layer.onnx", input_names=["x"])
result = regraft.optimize("layer.onnx", target="onnxruntime", verify="model")
(y,) = onnxruntime.InferenceSession(result.data).run(None, {"x": x.numpy()})
torch.testing.assert_close(torch.from_numpy(y), net(x))
