import { testCancelling } from "../failures/cancelling.ts";
import { testRecovery } from "../failures/recovery.ts";

testRecovery("local-cluster[2]");
testCancelling("local-cluster[2]");
