from ric.sdk import PolicyType

QUOTA = PolicyType("Quota_1.0.0", {"properties": {"pct": {"type": "number"}}, "required": ["pct"]})
