import ipaddr from 'ipaddr.js';
import * as z from 'zod';

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** A range as CIDR, or one address. */
export const network = z
  .union([z.cidrv4(), z.cidrv6(), z.ipv4(), z.ipv6()], 'must be a range such as 10.0.0.0/8, or one address')
  .pipe(z.string());

export function isInNetwork(address: Address, range: string): boolean {
  if (!range.includes('/')) return ipaddr.parse(range).toNormalizedString() === address.toNormalizedString();
  const [start, bits] = range.includes(':') ? ipaddr.IPv6.parseCIDR(range) : ipaddr.IPv4.parseCIDR(range);
  return start.kind() === address.kind() && address.match(start, bits);
}
