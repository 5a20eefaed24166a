import assert from "node:assert/strict";
import { Dice } from "../../tests/model/dice.ts";
import { Total } from "./total.ts";

Deno.test("a total holds exactly the updates that stand, while actions overlap and a merge works in place", () => {
  const dice = new Dice(1);
  const total = new Total([-1], (all, more) => (all.push(...more.splice(0)), all));
  const final = [-1], actions = [new Map<string, number>(), new Map<string, number>()];
  for (let update = 0; update < 600; update++) {
    const action = actions[dice.below(2)], partition = String(dice.below(3)), step = dice.below(6);
    if (step === 0) {
      total.add([update]);
      final.push(update);
    } else if (step === 1) {
      total.settle(action);
      final.push(...action.values());
      action.clear();
    } else {
      total.withdraw(action, partition);
      action.delete(partition);
    }
    if (step > 2) {
      total.report(action, partition, [update]);
      action.set(partition, update);
    }
    if (dice.below(3) > 0) continue;
    assert.deepEqual(total.value.toSorted(), [...final, ...actions.flatMap((own) => [...own.values()])].sort());
  }
});
