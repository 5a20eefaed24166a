import { testSpilling } from "../spill_support.ts";

testSpilling("hash", "none");
testSpilling("hash-consolidated", "zstd");
testSpilling("sort", "zstd");
testSpilling("bypass", "none");
