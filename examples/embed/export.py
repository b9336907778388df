import torch
import transformers

model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval()
ids = torch.ones(2, 8, dtype=torch.int64)
sizes = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=512)}
program = torch.export.export(model, (ids, ids.clone()), dynamic_shapes=(sizes, sizes))
torch.export.save(program, "minilm.pt2")
