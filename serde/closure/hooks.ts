/**
 * How the layers above tell closure shipping about things that must not be copied.
 * @module
 */

/**
 * An object with a method of this name travels as the plain token that the method returns, and an executor turns
 * the token back into an object. The method throws if the object can't be used in a task.
 */
export const SHIP: unique symbol = Symbol("kindling.ship");

/** The public API's namespaces. Their members travel by name. */
export const engineNamespaces: object[] = [];

/** Makes the members of the public API travel by name, so that an executor uses its own. */
export function registerEngine(namespace: object): void {
  engineNamespaces.push(namespace);
}
