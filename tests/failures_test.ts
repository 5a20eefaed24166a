import { testCancelling } from "./failures/cancelling.ts";
import { testRecovery } from "./failures/recovery.ts";

testRecovery("local[2]");
testCancelling("local[2]");
