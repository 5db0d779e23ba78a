R"(
affine-layer name=a dim=6 input=Append(0, IfDefined(-1), Scale(0.5, IfDefined(-3)))

affine-layer name=a dim=6 input=Append(0, IfDefined(-9))

linear-component name=a dim=4

relu-layer name=a dim=9

relu-renorm-layer name=a dim=9 target-rms=0.5

sigmoid-renorm-layer name=a dim=9

tanh-layer name=a dim=9

renorm-component name=a

dropout-layer name=a dropout-proportion=0.3

dropout-layer name=a dropout-proportion=0.3 dropout-per-dim=true

tanh-layer name=a dim=5
no-op-component name=b input=Sum(a, Scale(2, input))

tanh-layer name=a dim=5
tanh-layer name=b dim=4 input=Append(input, Sum(a, IfDefined(Offset(input, -1))))

fast-lstm-layer name=a cell-dim=7

fast-lstm-layer name=a cell-dim=7 delay=-2 decay-time=10 input=Append(0, IfDefined(-2))

fast-lstmp-layer name=a cell-dim=7 recurrent-projection-dim=3 non-recurrent-projection-dim=2 decay-time=10

lstm-layer name=a cell-dim=7 decay-time=10 input=Append(0, IfDefined(-2))

lstmp-layer name=a cell-dim=7 recurrent-projection-dim=3 non-recurrent-projection-dim=2 delay=-3 decay-time=10

squared-relu-layer name=a dim=9

layernorm-component name=a

tanh-layernorm-layer name=a dim=19 epsilon=0.1

relu-batchnorm-layer name=a dim=9 target-rms=0.5

batchnorm-component name=a epsilon=0.1 input=Append(0, IfDefined(-1))

gru-layer name=a cell-dim=7

gru-layer name=a cell-dim=19 input=Append(0, IfDefined(-2))
gru-layer name=b cell-dim=4 input=Append(a, IfDefined(Offset(a, -1)), input)
)"
