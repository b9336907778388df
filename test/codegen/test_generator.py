"""What tools/codegen refuses, and how it spells the rest. PlantedTest.cpp runs its output."""

import tempfile
import unittest
from pathlib import Path

import catalog
import generate
from schema import Op

# An entry, and what the error must say.
REFUSED = {
    "f(Tensor x) Tensor": "expected name.overload",
    "f(Tensor) -> Tensor": "malformed argument 'Tensor'",
    "f(Tensor x,, int y) -> Tensor": "malformed list",
    "f(*, Tensor x, *, int y) -> Tensor": "'*' may come once",
    "f(Tensr x) -> Tensor": "unknown argument type 'Tensr'",
    "f(Dimname? x=None) -> Tensor": "unknown argument type 'Dimname?'",
    "f(Scalar[] x) -> Tensor": "unknown argument type 'Scalar[]'",
    "f(bool[] x) -> Tensor": "unknown argument type 'bool[]'",
    "f(int?[] x) -> Tensor": "unknown argument type 'int?[]'",
    "f(int[][] x) -> Tensor": "malformed type 'int[][]'",
    "f(Tensor[2] x) -> Tensor": "cannot have this length",
    "f(int[65] x) -> Tensor": "cannot have this length",
    "f(Tensor x) -> Stream": "unknown result type 'Stream'",
    "f(Tensor x) -> (Tensor, int[])": "unknown result type 'int[]'",
    "f(Tensor x) -> Tensor?": "unknown result type 'Tensor?'",
    "f(int x=None) -> Tensor": "cannot have the default None",
    "f(int x=1.5) -> Tensor": "cannot have the default 1.5",
    "f(int x=[1]) -> Tensor": "cannot have the default [1]",
    "f(int x=9223372036854775808) -> Tensor": "cannot have the default",
    "f(float x=1e999) -> Tensor": "cannot have the default 1e999",
    "f(bool x=1) -> Tensor": "cannot have the default 1",
    "f(str x=word) -> Tensor": "cannot have the default word",
    "f(ScalarType x=half) -> Tensor": "cannot have the default half",
    "f(int[] x=[1, 0.5]) -> Tensor": "cannot have the default [1, 0.5]",
    "f(bool[2] x=[True]) -> Tensor": "cannot have the default [True]",
    "f(int[2] x=[0, 1, 2]) -> Tensor": "cannot have the default [0, 1, 2]",
    "f(Tensor[] x=[]) -> Tensor": "cannot have the default []",
    "f(int x=1, *, int y) -> Tensor": "add required=y",
    "f(Tensor(a|b) x) -> Tensor": "unknown alias annotation",
    "f(Tensor! x) -> Tensor": "malformed type 'Tensor!'",
    "f(int(a) x) -> Tensor": "cannot have an alias",
    "f(Tensor(a)[] x) -> ()": "cannot have an alias",
    "f(Tensor(a!)? x) -> ()": "cannot have an alias",
    "f(Tensor(a!) x, Tensor(a!) y) -> ()": "the same alias",
    "f(Tensor(a) x) -> Tensor(b)": "no argument has the alias",
    "f(Tensor(a) x) -> Tensor(a!)": "no argument has the alias",
    "f(Tensor(a!) x) -> Tensor(a!)[]": "cannot have this alias",
    "f(*, Tensor(a!) out, int x) -> Tensor(a!)": "must come last",
    "f(Tensor x, int x) -> Tensor": "two arguments are called 'x'",
    "f(Tensor out) -> Tensor | out": "two arguments are called 'out'",
    "f(Tensor site) -> Tensor": "'site' cannot be used",
    "f(int default) -> Tensor": "'default' cannot be used",
    "f(int dtype, int layout, int device, int pin_memory) -> Tensor": "must be a ScalarType?",
    "f(Tensor self) -> Tensor | fast": "unknown flag 'fast'",
    "f(Tensor self) -> Tensor | out out": "given twice",
    "f(Tensor self) -> Tensor | composite=no": "cannot be 'no'",
    "f(Tensor self) -> Tensor | elementwise": "cannot be ''",
    "f(Tensor self) -> Tensor | function method": "'method' needs",
    "f(Tensor x) -> Tensor | method": "'method' needs",
    "f(Tensor self) -> Tensor | overwrites": "'overwrites' needs",
    "f(int n, Tensor self) -> Tensor | factory": "'factory' needs",
    "f(Tensor self, int n, Tensor other) -> Tensor | imitates": "'imitates' needs",
    "f(Tensor self) -> Tensor | required=dim": "'required' needs",
    "f(Tensor self) -> bool | elementwise=Abs": "'elementwise' needs",
    "f(Tensor self) -> Tensor | no_inplace": "'no_inplace' needs",
    "f(Tensor self) -> Tensor | no_out": "'no_out' needs",
    "f(Tensor(a) self) -> Tensor(a) | out": "'out' needs",
    "f(Tensor self) -> Tensor | out_dtype=cast": "'out_dtype' needs",
    "f(Tensor self) -> Tensor | out out_dtype=any": "cannot be 'any'",
    "f(Tensor self) -> Tensor | out out_dtype=chosen": "needs a 'ScalarType? dtype'",
    "f(Tensor self) -> (Tensor, Tensor) | out out_names=a": "a name for each result",
}
# Two entries that cannot stand together.
CLASHING = [
    ("f(Tensor x) -> Tensor", "f(int n) -> Tensor", "the operator f "),
    ("f.a(Tensor x) -> Tensor", "f_a(int n) -> Tensor", "the struct _ops::f_a "),
    ("f.a(int n) -> Tensor", "f.b(SymInt n) -> Tensor", "the kernel f(int64_t) "),
    ("f(Tensor x) -> Tensor | out", "f.a(int n) -> Tensor | out=out", "the operator f.out "),
    ("f(Tensor self) -> Tensor | elementwise=Abs", "f_(int n) -> int", "the operator f_ "),
]


def read(*texts: str) -> list[Op]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.schema") for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(f"# Group\n\n{text}\n", "utf-8")
        return catalog.read(paths)


class Refusals(unittest.TestCase):
    def error_of(self, *texts: str) -> str:
        with self.assertRaises(SystemExit) as caught:
            read(*texts)
        return str(caught.exception)

    def test_each_names_its_file_line_and_cause(self) -> None:
        for entry, cause in REFUSED.items():
            with self.subTest(entry):
                error = self.error_of(entry)
                self.assertIn("0.schema:3: ", error)
                self.assertIn(cause, error)

    def test_a_duplicate_names_both_places(self) -> None:
        for first, second, cause in CLASHING:
            with self.subTest(second):
                error = self.error_of(first, second)
                self.assertIn(f"1.schema:3: {cause}", error)
                self.assertTrue(error.endswith("0.schema:3"), error)


class Spellings(unittest.TestCase):
    def assert_makes(self, entry: str, file: str, text: str) -> None:
        self.assertIn(text, generate.files(read(entry))[file].replace("::std::", "std::"))

    def test_a_method_may_return_nothing_and_write_any_alias(self) -> None:
        entry = "f_(Tensor(b!) self, Tensor(c!) other) -> ()"
        self.assert_makes(entry, "core/TensorMethods.inc", "void f_(Tensor& other, ")
        self.assert_makes(entry, "core/TensorMethods.h", "const_cast<Tensor&>(*this), other")

    def test_a_default_keeps_its_value(self) -> None:
        for argument, spelled in {
            "int[] x=[0,1]": "x = IntArrayRef{0, 1},",
            "int[2] x=1": "x = IntArrayRef{1, 1},",
            "int[]? x=[]": "x = IntArrayRef{},",
            "int x=010": "x = 10,",
            "str x='a=b, c'": 'x = "a=b, c",',
        }.items():
            with self.subTest(argument):
                self.assert_makes(f"f({argument}) -> Tensor", "Functions.h", spelled)

    def test_outs_come_first_in_one_function_and_last_in_the_other(self) -> None:
        entry = "f(Tensor self, int dim=0) -> (Tensor values, Tensor indices) | out=values"
        outs = "Tensor& values, Tensor& indices"
        inputs = "const Tensor& self, int64_t dim"
        self.assert_makes(entry, "Functions.h", f"f_out({outs}, {inputs} = 0, ")
        self.assert_makes(entry, "Functions.h", f"f_outf({inputs}, {outs}, ")

    def test_irregular_out_forms_are_pytorchs(self) -> None:
        schemas = {str(op) for op in catalog.read_families()}
        for schema in [
            "max.dim_max(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) max, "
            "Tensor(b!) max_values) -> (Tensor(a!) values, Tensor(b!) indices)",
            "sum.IntList_out(Tensor self, int[1]? dim, bool keepdim=False, *, "
            "ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)",
            "arange.start_out(Scalar start, Scalar end, Scalar step=1, *, Tensor(a!) out) "
            "-> Tensor(a!)",
        ]:
            self.assertIn(schema, schemas)

    def test_a_python_operator_has_its_own_in_place_name_and_may_lack_an_out(self) -> None:
        ops = read("__f__(Tensor self) -> Tensor | elementwise=Abs no_out")
        self.assertEqual([op.name for op in ops], ["__f__", "__if__"])


if __name__ == "__main__":
    unittest.main()
